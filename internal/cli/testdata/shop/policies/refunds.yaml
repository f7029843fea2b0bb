policy: refunds.standard
version: 1
valid_from: 2026-01-01
cites: Terms of sale, section 7
permits: [refund.issue]
let:
  deadline: args.order.delivered_on.addDays(30)
rules:
  - id: window
    require: today <= deadline
    else: deny
    because: The return window closed on ${deadline}.
    remedy: Offer store credit instead.
  - id: no-hold
    require: "!has(args.order.hold)"
    else: review
    because: The order is on hold for ${args.order.hold}.
  - id: within-total
    floor: true
    require: prior(args.order, "refund.issue").sum(d, d.args.amount) + args.amount <= args.order.total
    else: deny
    because: Refunds would pass the ${args.order.total} paid.
---
policy: refunds.plus
version: 1
valid_from: 2026-01-01
amends: [refund.issue]
scope: args.order.placed_by.at(args.order.placed_at).holds.exists(e, e.kind == "plus")
rules:
  - id: window
    overrides: [refunds.standard#window]
    require: today <= args.order.delivered_on.addDays(90)
    else: deny
    because: The 90 days for members have passed.
---
policy: points
version: 1
valid_from: 2026-01-01
permits: [points.grant]
rules:
  - id: most
    require: args.points <= 9007199254740992
    else: deny
    because: ${args.points} points are too many.
