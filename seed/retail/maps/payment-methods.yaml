map: payment-methods
source: backend
columns:
  id:
  user_id:
  kind:
  balance: {type: decimal, optional: true}
facts:
  - {node: {PaymentMethod: row.id}, props: {kind: row.kind, balance: row.balance}}
  - {edge: held_by, from: {PaymentMethod: row.id}, to: {User: row.user_id}}
