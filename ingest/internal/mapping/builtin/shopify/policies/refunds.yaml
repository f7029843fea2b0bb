# A start, not your terms of sale: it has no return window, and does not ask whose order it is.
policy: refunds
version: 1
valid_from: always
permits: [refund.issue]
let:
  order: args.order
  # "refunded" says that all that was paid has gone back, however much that was.
  paid: >
    order.financial_status == "refunded" ? math.least(order.refunded, order.total)
    : has(order.outstanding) ? math.least(order.total - order.outstanding, order.total) : order.total
rules:
  - id: not-deleted
    floor: true
    require: '!order.known("numbered").exists(n, has(n.deleted))'
    else: deny
    because: The order has been deleted in Shopify.
  - id: paid
    require: order.financial_status in ["paid", "partially_refunded", "refunded"]
    else: deny
    because: The order is ${order.financial_status}, so it may not have been paid in full.
  - id: within-total
    floor: true
    require: order.refunded + args.amount <= paid
    else: deny
    because: The shop and its agents have already refunded ${order.refunded} of the ${paid} paid.
    remedy: At most ${paid - order.refunded} is left to refund.
