sources:
  erp: {rank: 10, feeds: ["*"]}
  carrier: {rank: 20, feeds: [Order.delivered_on]}
nodes:
  Customer: {country: string}
  Entitlement: {kind: {type: string, enum: [plus, basic]}}
  Order: {placed_at: timestamp, delivered_on: date, total: money, final_sale: bool}
  Refund: {amount: money}
edges:
  refund_of: {from: Refund, to: Order, one: true, inverse: refunds}
  placed_by: {from: Order, to: Customer, one: true, inverse: orders}
  holds: {from: Customer, to: Entitlement}
principal: Customer
actions:
  refund.issue:
    effect: irreversible
    args: {order: Order, amount: money}
