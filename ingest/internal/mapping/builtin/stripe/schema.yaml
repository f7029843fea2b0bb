sources:
  stripe: {feeds: [Charge, Refund, Dispute, Customer, paid_by, charge, contests], lag: 1h}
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
  Dispute:
    created_at: timestamp
    amount: money
    status: string
    reason: {type: string, optional: true}
edges:
  paid_by:  {from: Charge, to: Customer, one: true, optional: true, inverse: charges}
  charge:   {from: Refund, to: Charge, one: true, optional: true, inverse: refunds}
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
