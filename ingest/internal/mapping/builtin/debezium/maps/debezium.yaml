# Debezium's change events for two tables, customers and orders. Write it as for an export of
# those tables: the envelope dates each fact, and ends a table's first fact when its row is deleted.
map: debezium
source: database
envelope: debezium
columns:
  id:       id
  email:    {from: email, personal: true}
  customer: {from: customer_id, optional: true}
  status:   status
  currency: currency
  total:    {from: total, type: money, currency: row.currency}
  refunded: {from: refunded, type: money, currency: row.currency}
  allow:    {from: precept_decision, missing: blank}
facts:
  - table: customers
    node: {Customer: row.id}
    props: {email: row.email}
  - table: orders
    node: {Order: row.id}
    decision: row.allow         # the ALLOW, where the tool put its id in the row
    props: {status: row.status, total: row.total, refunded: row.refunded}
  - table: orders
    edge: placed_by
    from: {Order: row.id}
    to: {Customer: row.customer}
