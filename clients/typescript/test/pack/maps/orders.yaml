map: orders
source: shop
columns:
  id:
  total: {type: money, currency: EUR}
  at: {type: timestamp}
as_of: row.at
facts:
  - node: {Order: row.id}
    valid_from: always
    props: {total: row.total}
