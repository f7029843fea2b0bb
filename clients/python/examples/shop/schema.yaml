sources:
  erp: {rank: 10, feeds: ["*"]}
nodes:
  Customer:
    country: string
  Order:
    total: money
edges:
  placed_by: {from: Order, to: Customer, one: true, inverse: orders}
principal: Customer
actions:
  refund.issue:
    effect: irreversible
    args: {order: Order, amount: money, note: {type: string, optional: true}}
  order.read:
    effect: read
    args: {order: Order}
  order.cancel:
    effect: irreversible
    args: {order: Order}
