sources:
  shop: {feeds: ["*"]}
nodes:
  Customer: {}
  Order:
    total: money
principal: Customer
actions:
  refund.issue:
    effect: irreversible
    args: {order: Order, amount: money}
  order.read:
    effect: read
    args: {order: Order}
  order.cancel:
    effect: irreversible
    args: {order: Order}
