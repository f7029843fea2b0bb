definitions: standing
let:
  # A payment request does not settle a bill, so one that awaits payment is still owed.
  owes: args.line.held_by.bills.exists(b, b.status == "overdue" || b.status == "awaiting payment")
  contract_ended: has(args.line.contract_ends_on) && args.line.contract_ends_on < today
---
policy: telecom.lines
version: 1
restricts: [suspend_line, resume_line, refuel_data, change_plan, enable_roaming]
rules:
  - id: own-line
    cites: T1; Technical Support
    require: args.line.held_by == principal
    else: deny
    because: Line ${args.line.id} belongs to another customer.
    remedy: Act only on the lines of the customer in this conversation.
---
policy: telecom.suspend
version: 1
permits: [suspend_line]
timezone: America/New_York
use: [standing]
rules:
  - id: active
    cites: T5; Line Suspension
    require: args.line.status == "active"
    else: deny
    because: Line ${args.line.id} is not active.
  - id: grounds
    cites: T5; Line Suspension
    require: owes || contract_ended
    else: deny
    because: Nothing is overdue, and the line's contract has not ended.
---
policy: telecom.resume
version: 1
permits: [resume_line]
timezone: America/New_York
use: [standing]
rules:
  - id: suspended
    cites: T6; Line Suspension
    require: args.line.status == "suspended"
    else: deny
    because: Line ${args.line.id} is not suspended.
  - id: paid-up
    cites: T6; Line Suspension
    require: "!owes"
    else: deny
    because: The customer still owes an overdue bill.
    remedy: Have each overdue bill paid, and then resume the line.
  - id: in-contract
    cites: T7; Line Suspension
    require: "!contract_ended"
    else: deny
    because: The line's contract ended on ${args.line.contract_ends_on}.
    remedy: Paying will not bring it back. Hand the customer to a person.
---
policy: telecom.roaming
version: 1
permits: [enable_roaming]
rules:
  - id: not-yet-on
    cites: T11; Data Roaming
    require: "!args.line.roaming"
    else: deny
    because: Line ${args.line.id} can already roam.
