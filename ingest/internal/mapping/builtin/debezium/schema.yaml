# A start: put your own tables here, and in the map.
sources:
  database: {feeds: [Customer, Order, placed_by], lag: 5m}
nodes:
  Customer:
    email: {type: string, personal: true}
  Order:
    status: string
    total: money
    refunded: {type: money, optional: true}     # a running total
edges:
  placed_by: {from: Order, to: Customer, one: true, optional: true, inverse: orders}
principal: Customer
actions:
  refund.issue:
    effect: irreversible
    args: {order: Order, amount: money}
    changes:
      - {node: args.order, add: {refunded: args.amount}}
    runs_within: 10m
