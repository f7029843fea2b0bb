policy: refunds.standard
version: 1
permits: [refund.issue]
scope: args.order.placed_by.country != "BR"
clock: args.order.placed_at
let:
  deadline: args.order.delivered_on.addDays(30)
rules:
  - id: window
    require: today <= deadline
    because: The return window closed on ${deadline}.
  - id: final-sale
    require: "!args.order.final_sale"
    because: This was a final sale.
  - id: large
    require: args.amount <= money("80.00 EUR")
    else: review
    because: A refund this large needs a person.
---
policy: refunds.plus
version: 1
amends: [refund.issue]
scope: args.order.placed_by.at(args.order.placed_at).holds.exists(e, e.kind == "plus")
rules:
  - id: window
    overrides: [refunds.standard#window]
    require: today <= args.order.delivered_on.addDays(90)
    because: The 90 days for members have passed.
---
policy: refunds.cap
version: 1
restricts: [refund.issue]
rules:
  - id: own-order
    require: args.order.placed_by == principal
    because: This is another customer's order.
  - id: within-total
    floor: true
    require: args.order.refunds.sum(r, r.amount) + prior(args.order, "refund.issue").sum(d, d.args.amount) + args.amount <= args.order.total
    because: Refunds would pass the ${args.order.total} paid.
