# A start, not your terms of sale: it has no return window, and does not ask whose order it is.
policy: refunds
version: 1
valid_from: always
permits: [refund.issue]
rules:
  - id: paid
    require: args.order.status in ["paid", "shipped", "delivered"]
    else: deny
    because: The order is ${args.order.status}.
  - id: within-total
    floor: true
    require: args.order.refunded + args.amount <= args.order.total
    else: deny
    because: Of ${args.order.total}, ${args.order.refunded} has already been refunded.
