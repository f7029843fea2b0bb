# In every country, under any terms, and counting refunds that were made elsewhere.
policy: refunds.cap
version: 4
valid_from: 2020-01-01
cites: Finance handbook, section 2
restricts: [refund.issue]
let:
  same_currency: args.amount.currency == args.order.total.currency
  # The records may lag the running total, or the total the records.
  recorded: args.order.refunds.sum(r, r.amount)
  refunded: math.greatest(recorded, args.order.?refunded.orValue(recorded))
  # The status "refunded" says that all that was paid has gone back, however much that was.
  paid: >
    args.order.?financial_status.orValue("") == "refunded" ? math.least(refunded, args.order.total)
    : has(args.order.outstanding) ? math.least(args.order.total - args.order.outstanding, args.order.total) : args.order.total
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
    require: refunded + args.amount <= paid
    else: deny
    because: Refunds would pass the ${paid} paid.
    remedy: At most ${paid - refunded} is left to refund.
  - id: collected
    floor: true
    require: '!(args.order.?financial_status.orValue("") in ["pending", "authorized", "voided", "expired"])'
    else: deny
    because: The payment is ${args.order.financial_status}, so nothing was collected.
  - id: chargeback
    floor: true
    require: '!has(args.order.chargeback) || args.order.chargeback == "won"'
    else: deny
    because: A chargeback on this order is ${args.order.chargeback}, so a refund could pay the customer twice.
    remedy: Refer the customer to their card issuer.
  - id: open-account
    require: '!has(args.order.placed_by.closed_on) || today < args.order.placed_by.closed_on'
    else: review
    approvers: finance
    because: The customer's account is closed.
    remedy: Have a person confirm where the money should go.
