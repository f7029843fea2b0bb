policy: telecom.refuel
version: 1
permits: [refuel_data]
rules:
  - id: some-data
    cites: T8; Data Refueling
    require: args.gb >= decimal("0.1")
    else: deny
    because: Data is sold in amounts of 0.1 GB or more.
    remedy: Ask the customer how much they want.
  - id: limit
    cites: T8; Data Refueling
    require: args.line.refuelled_gb + args.gb <= 2
    else: deny
    because: That would take the line past 2 GB of extra data in this billing period.
    remedy: Offer less, or a larger plan.
  - id: price
    cites: T9; Data Refueling
    require: "false"
    else: confirm
    because: Add ${args.gb} GB to ${args.line.number} for ${(args.line.plan.price_per_gb * args.gb).round()}?
---
policy: telecom.plan
version: 1
permits: [change_plan]
rules:
  - id: another-plan
    cites: T10; Change Plan
    require: args.plan != args.line.plan
    else: deny
    because: Line ${args.line.id} is already on that plan.
  - id: price
    cites: T10; Change Plan
    require: "false"
    else: confirm
    because: Move ${args.line.number} to ${args.plan.name}, at ${args.plan.monthly_price} a month?
