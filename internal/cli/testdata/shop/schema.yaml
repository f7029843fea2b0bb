sources:
  erp: {rank: 10, feeds: ["*"]}
  carrier: {rank: 20, feeds: [Order.delivered_on]}
nodes:
  Customer:
    country: string
  Entitlement:
    kind: string
  Order:
    placed_at: timestamp
    delivered_on: date
    total: money
    hold: {type: string, optional: true}
edges:
  placed_by: {from: Order, to: Customer, one: true, inverse: orders}
  holds: {from: Customer, to: Entitlement}
principal: Customer
actions:
  refund.issue:
    effect: irreversible
    args: {order: Order, amount: money, note: {type: string, optional: true}}
  points.grant:
    effect: reversible
    args: {points: int}
