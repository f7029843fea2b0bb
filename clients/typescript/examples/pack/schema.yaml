sources:
  shop: {feeds: ["*"]}
nodes:
  Order:
    total: money
actions:
  refund.issue:
    effect: irreversible
    args: {order: Order, amount: money}
  order.read:
    effect: read
    args: {order: Order}
