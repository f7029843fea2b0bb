policy: refunds
version: 1
valid_from: always
permits: [refund.issue]
let:
  refunded: prior(args.order, "refund.issue").sum(d, d.args.amount)
rules:
  - id: within-total
    floor: true
    require: refunded + args.amount <= args.order.total
    because: Refunds would pass the ${args.order.total} paid.
    remedy: At most ${args.order.total - refunded} is left to refund.
  - id: limit
    require: refunded + args.amount <= money("250 EUR")
    else: review
    because: Agents may refund up to 250.00 EUR on one order.
---
policy: orders
version: 1
valid_from: always
permits: [order.read]
rules:
  - id: hide-card
    obligations:
      redact: '["card_number"]'
---
policy: cancelling
version: 1
valid_from: always
permits: [order.cancel]
rules:
  - id: agreed
    require: "false"
    else: confirm
    because: Cancel this order of ${args.order.total}?
