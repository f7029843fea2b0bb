# Contracts and their amendments are facts, so signing one changes no policy.
policy: refunds.contract
version: 1
valid_from: 2020-01-01
cites: Business contract, clause 4
amends: [refund.issue]
use: [sale]
scope: buyer.signed.size() > 0
let:
  # All that is reached from buyer is as of the purchase, so a later amendment is not among these.
  agreed_days: >
    buyer.signed.map(c, c.amendments.size() == 0
      ? c.return_days
      : c.amendments.sortBy(a, -a.number)[0].return_days)
  days: math.least(agreed_days)
  deadline: args.order.delivered_on.addDays(days)
rules:
  - id: window
    overrides: [refunds.standard#window, refunds.plus#window]
    require: today <= deadline
    else: deny
    because: The contract gave this order ${days} days, which ended on ${deadline}.
    remedy: Refer the customer to their account manager.
