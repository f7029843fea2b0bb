policy: refunds.plus
version: 1
valid_from: 2020-01-01
cites: Membership terms, section 3
amends: [refund.issue]
use: [sale]
scope: buyer.holds.exists(e, e.kind == "plus")
let:
  deadline: args.order.delivered_on.addDays(90)
rules:
  - id: window
    overrides: [refunds.standard#window]
    require: today <= deadline
    else: deny
    because: The 90 days for members ended on ${deadline}.
    remedy: Offer store credit instead.
---
policy: refunds.lifetime
version: 1
valid_from: 2020-01-01
cites: Lifetime guarantee, section 1
amends: [refund.issue]
use: [sale]
scope: buyer.holds.exists(e, e.kind == "lifetime")
rules:
  - id: no-window
    overrides: [refunds.standard#window, refunds.plus#window, refunds.contract#window]
    require: "true"
