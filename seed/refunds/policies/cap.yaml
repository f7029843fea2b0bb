# In every country, under any terms, and counting refunds that were made elsewhere.
policy: refunds.cap
version: 3
valid_from: 2020-01-01
cites: Finance handbook, section 2
restricts: [refund.issue]
let:
  same_currency: args.amount.currency == args.order.total.currency
  allowed: prior(args.order, "refund.issue")
  # By the shop's records, an ALLOW counts by itself until its outcome names one of them.
  records: args.order.refunds
  unrecorded: allowed.filter(d, !records.exists(r, r.id == d.record))
  by_records: records.sum(r, r.amount) + unrecorded.sum(d, d.args.amount)
  # A running total does not say what is in it, and the shop may book a refund late. So by
  # the total, an ALLOW counts by itself until the total is dated three days after its completion.
  running: args.order.fact("refunded")
  untotalled: >
    allowed.filter(d, !(has(d.completed_at) && has(running.as_of) && running.as_of >= d.completed_at + duration("72h")))
  by_total: args.order.refunded + untotalled.sum(d, d.args.amount)
  # Either may lag the other.
  refunded: 'has(args.order.refunded) ? math.greatest(by_records, by_total) : by_records'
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
