policy: refunds.limit
version: 5
valid_from: TODAY
cites: Finance memo on agents' authority
restricts: [refund.issue]
let:
  by_agents: >
    args.amount.amount + prior(args.order, "refund.issue").sum(d, d.args.amount.amount)
  limits: '{"EUR": 150, "USD": 150, "GBP": 120, "BRL": 900, "JPY": 24000, "KWD": 50}'
  limit: limits[?args.amount.currency].orValue(0)
rules:
  - id: per-order
    require: by_agents <= limit
    else: review
    approvers: supervisors
    because: Agents may refund up to ${limit} ${args.amount.currency} on one order.
    remedy: Ask a supervisor to approve it.
