map: orders
source: backend
columns:
  id:
  user_id:
  payment_method_id:
  status:
  total: {type: decimal}
facts:
  - {node: {Order: row.id}, props: {status: row.status, total: row.total}}
  - {edge: placed_by, from: {Order: row.id}, to: {User: row.user_id}}
  - {edge: paid_with, from: {Order: row.id}, to: {PaymentMethod: row.payment_method_id}}
