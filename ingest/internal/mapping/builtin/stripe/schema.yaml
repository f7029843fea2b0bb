sources:
  stripe: {feeds: [Charge, Refund, RefundTotal, Dispute, Customer, paid_by, charge, totals, contests], lag: 1h}
nodes:
  Customer:                                     # its id is Stripe's, such as cus_…
  Charge:
    created_at: timestamp
    amount: money
    refunded: money                             # a running total
    status: string                              # succeeded, pending or failed
    captured: bool
    captured_amount: {type: money, optional: true}   # from the API only; it may be less than the amount
    disputed: bool
    live: bool                                  # false in test mode
    fee: {type: money, optional: true}          # from the CSV export only
  Refund:
    created_at: timestamp
    amount: money
    status: string                              # "requested" until Stripe lists it; a failed or canceled one stays listed
    reason: {type: string, optional: true}
  RefundTotal:                                  # a charge's "refunded" as one of its events gave it
    told_at: timestamp
    amount: money
    previous: {type: money, optional: true}     # where the event is of the refund that changed it
  Dispute:
    created_at: timestamp
    amount: money
    status: string
    reason: {type: string, optional: true}
edges:
  paid_by:  {from: Charge, to: Customer, one: true, optional: true, inverse: charges}
  charge:   {from: Refund, to: Charge, one: true, optional: true, inverse: refunds}
  totals:   {from: Charge, to: RefundTotal}
  contests: {from: Dispute, to: Charge, one: true, inverse: disputes}
principal: Customer
actions:
  refund.issue:
    effect: irreversible
    args: {charge: Charge, amount: money}
    changes:
      - {create: Refund, set: {charge: args.charge, amount: args.amount, status: '"requested"', created_at: now}}
    record: id                                  # where the tool's result has Stripe's re_…
    runs_within: 10m
