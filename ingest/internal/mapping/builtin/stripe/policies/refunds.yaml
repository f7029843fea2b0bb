# A start, not your terms of sale: it has no return window, and does not ask whose payment it is.
policy: refunds
version: 1
valid_from: always
permits: [refund.issue]
let:
  charge: args.charge
  paid: 'has(charge.captured_amount) ? charge.captured_amount : charge.amount'
  # Stripe's running total, and the earliest time that it can be from. A bare date begins 14 hours early in some zones.
  total: charge.refunded
  dated: 'charge.fact("refunded").?as_of.optMap(t, t == t.date("UTC").start("UTC") ? t - duration("14h") : t)'
  # A refund's own event may come before the charge's. So the total counts with the refunds that it may not hold yet.
  listed: charge.known("refunds").filter(r, !(r.status in ["requested", "failed", "canceled"]))
  sum_listed: listed.sum(r, r.amount)
  since: >
    listed.filter(r, r.amount > total
      || (dated.hasValue() ? r.created_at > dated.value() : has(r.fact("amount").as_of) || sum_listed != total))
  # Events of one second have no order. So an event's total holds the refunds of its own second only if it rose by just those.
  second_before: dated.value() - duration("1s")
  tied: listed.filter(r, dated.hasValue() && r.created_at > second_before && !(r in since))
  sum_tied: total * 0 + tied.sum(r, r.amount)
  tied_totals: charge.known("totals").filter(t, t.told_at > second_before)
  rises: tied_totals.filter(t, has(t.previous))
  known_start: >
    math.greatest(charge.known("totals").filter(t, t.told_at <= second_before).map(t, t.amount)
      + [total * 0 + listed.filter(r, r.created_at <= second_before).sum(r, r.amount)])
  holds_tied: >
    size(tied) == 0 || size(tied_totals) == 0 || (size(rises) == 0 ? total - sum_tied == known_start
      : rises.exists(t, t.previous == total - sum_tied) && tied.all(r, rises.exists(t, t.amount - t.previous == r.amount)))
  refunded: 'math.greatest(total + since.sum(r, r.amount) + (holds_tied ? total * 0 : sum_tied), sum_listed)'
  # One that Stripe has not listed counts too, until the total is later by runs_within plus the hour that an export may lag.
  requested: >
    charge.known("refunds").filter(r, r.status == "requested"
      && !(dated.hasValue() && dated.value() >= r.created_at + duration("70m"))).sum(r, r.amount)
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
    require: refunded + requested + args.amount <= paid
    else: deny
    because: Stripe has already refunded ${refunded} of the ${paid} paid, and agents have requested ${requested} more.
    remedy: At most ${paid - refunded - requested} is left to refund.
