map: order
source: erp
columns:
  id: id
  customer: customer
  total: {type: money, currency: EUR}
  changed: {type: timestamp}
as_of: row.changed
current: true   # a row is read just before it is sent, however long ago it changed
facts:
  - node: {Order: row.id}
    props: {total: row.total}
  - edge: placed_by
    from: {Order: row.id}
    to: {Customer: row.customer}
