map: line
source: telco
columns:
  id:
  customer:
  card:
  price: {type: money, currency: EUR}
  suspended: {type: bool}
  at: {type: timestamp}
as_of: row.at
facts:
  - node: {Customer: row.customer}
    valid_from: always
    props: {card: row.card}
  - node: {Line: row.id}
    valid_from: always
    props: {price: row.price, suspended: row.suspended}
  - edge: owned_by
    valid_from: always
    from: {Line: row.id}
    to: {Customer: row.customer}
