sources:
  backend: {rank: 10, feeds: ["*"], lag: 1h}
nodes:
  Customer:
    name: {type: string, personal: true}
  Plan:
    name: string
    monthly_price: money
    price_per_gb: money
  Line:
    number: {type: string, personal: true}
    status: {type: string, enum: [active, suspended, pending activation, closed]}
    contract_ends_on: {type: date, optional: true}
    refuelled_gb: decimal               # in this billing period
    roaming: bool
  Bill:
    status: {type: string, enum: [draft, issued, overdue, awaiting payment, paid, disputed]}
    amount_due: money
edges:
  held_by:   {from: Line, to: Customer, one: true, inverse: lines}
  plan:      {from: Line, to: Plan, one: true}
  billed_to: {from: Bill, to: Customer, one: true, inverse: bills}
principal: Customer
actions:
  send_payment_request:
    effect: reversible
    args: {bill: Bill}
    changes:
      - {node: args.bill, set: {status: '"awaiting payment"'}}
  make_payment:
    effect: irreversible
    args: {bill: Bill}
    changes:
      - {node: args.bill, set: {status: '"paid"'}}
  suspend_line:
    effect: reversible
    args: {line: Line}
    changes:
      - {node: args.line, set: {status: '"suspended"'}}
  resume_line:
    effect: reversible
    args: {line: Line}
    changes:
      - {node: args.line, set: {status: '"active"'}}
  refuel_data:
    effect: irreversible
    args: {line: Line, gb: decimal}
    changes:
      - {node: args.line, add: {refuelled_gb: args.gb}}
  change_plan:
    effect: reversible
    args: {line: Line, plan: Plan}
    changes:
      - {node: args.line, set: {plan: args.plan}}
  enable_roaming:
    effect: reversible
    args: {line: Line}
    changes:
      - {node: args.line, set: {roaming: "true"}}
