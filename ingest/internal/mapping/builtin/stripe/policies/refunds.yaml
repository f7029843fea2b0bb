# A start, not your terms of sale: it has no return window, and does not ask whose payment it is.
policy: refunds
version: 1
valid_from: always
permits: [refund.issue]
let:
  charge: args.charge
  paid: 'has(charge.captured_amount) ? charge.captured_amount : charge.amount'
  # A refund's own event may come before the charge's, or without it. So the charge's running
  # total counts with the refunds that it may not hold yet, and never as less than all that are known.
  refunds: charge.known("refunds").filter(r, !(r.status in ["failed", "canceled"]))
  total: charge.fact("refunded")
  since: >
    refunds.filter(r, r.amount > charge.refunded
      || (has(total.as_of) ? r.created_at > total.as_of : has(r.fact("amount").as_of)))
  refunded: >
    refunds.size() == 0 ? charge.refunded
    : math.greatest(refunds.sum(r, r.amount), since.sum(r, r.amount) + charge.refunded)
  by_agents: prior(charge, "refund.issue").sum(d, d.args.amount)
rules:
  - id: paid
    require: charge.status == "succeeded" && charge.captured
    else: deny
    because: The payment was not collected.
  - id: undisputed
    floor: true
    require: '!charge.disputed'
    else: deny
    because: The payment is disputed, so a refund could pay the customer twice.
  - id: within-amount
    floor: true
    require: refunded + by_agents + args.amount <= paid
    else: deny
    because: Stripe has already refunded ${refunded} of the ${paid} paid, and agents ${by_agents} more.
    remedy: At most ${paid - refunded - by_agents} is left to refund.
