policy: refunds
version: 1                              # a version never changes once a server has it; raise this with each edit
valid_from: always
permits: [refund.issue]
let:
  refunded: args.order.known("refunds").sum(r, r.amount)
rules:
  - id: within-total
    require: refunded + args.amount <= args.order.total
    else: deny
    because: Refunds would pass the ${args.order.total} paid.
