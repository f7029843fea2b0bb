policy: pay
version: 1
permits: [pay]
rules:
  - id: cap
    floor: true
    require: prior(args.order, "pay").sum(d, d.args.amount) + args.amount <= args.order.total
    because: That is more than the order's total.
  - {id: hold, floor: true, require: '!has(args.order.hold)', because: The order is on hold.}
  - id: large
    require: args.amount <= money("70.00 EUR")
    else: review
    approvers: finance
    quorum: 2
    because: That is a large payment.
    remedy: Ask finance.
---
policy: look
version: 1
permits: [look]
rules:
  - {id: private, obligations: {redact: '["total"]'}}
