# In every country, under any terms, and counting refunds that were made elsewhere.
policy: refunds.cap
version: 1
valid_from: 2020-01-01
cites: Finance handbook, section 2
restricts: [refund.issue]
let:
  same_currency: args.amount.currency == args.order.total.currency
  records: args.order.refunds
  recorded: records.sum(r, r.amount)
  booked: 'has(args.order.refunded) ? math.greatest(args.order.refunded, recorded) : recorded'
  # An ALLOW counts by itself until it is known to be one of the shop's records.
  unbooked: prior(args.order, "refund.issue").filter(d, !records.exists(r, r.id == d.record))
  refunded: booked + unbooked.sum(d, d.args.amount)
rules:
  - id: own-order
    require: args.order.placed_by == principal
    else: deny
    because: This is another customer's order.
  - id: currency
    floor: true
    require: same_currency
    else: deny
    because: The order was paid in ${args.order.total.currency}.
    remedy: Refund in that currency.
  - id: within-total
    floor: true
    when: same_currency
    require: refunded + args.amount <= args.order.total
    else: deny
    because: Refunds would pass the ${args.order.total} paid.
    remedy: At most ${args.order.total - refunded} is left to refund.
  - id: chargeback
    floor: true
    require: '!has(args.order.chargeback) || args.order.chargeback == "won"'
    else: deny
    because: A chargeback on this order is ${args.order.chargeback}, so a refund could pay the customer twice.
    remedy: Refer the customer to their card issuer.
  - id: open-account
    require: '!has(args.order.placed_by.closed_on) || today < args.order.placed_by.closed_on'
    else: review
    because: The customer's account is closed.
    remedy: Have a person confirm where the money should go.
