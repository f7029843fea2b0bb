policy: telecom.bills
version: 1
restricts: [send_payment_request, make_payment]
rules:
  - id: own-bill
    cites: T1; Technical Support
    require: args.bill.billed_to == principal
    else: deny
    because: Bill ${args.bill.id} belongs to another customer.
    remedy: Act only on the bills of the customer in this conversation.
---
policy: telecom.payment-request
version: 1
permits: [send_payment_request]
rules:
  - id: overdue
    cites: T2; Overdue Bill Payment
    require: args.bill.status == "overdue"
    else: deny
    because: Bill ${args.bill.id} is not overdue.
    remedy: Ask for payment only of an overdue bill.
  - id: one-at-a-time
    cites: T3; Overdue Bill Payment
    require: principal.bills.all(b, b == args.bill || b.status != "awaiting payment")
    else: deny
    because: Another of the customer's bills awaits payment.
    remedy: Have that one paid first.
---
policy: telecom.payment
version: 1
permits: [make_payment]
rules:
  - id: requested
    cites: T4; Overdue Bill Payment
    require: args.bill.status == "awaiting payment"
    else: deny
    because: Bill ${args.bill.id} has no open payment request.
    remedy: If it is overdue, send a request first.
  - id: accepted
    cites: T4; Overdue Bill Payment
    require: "false"
    else: confirm
    because: Pay ${args.bill.amount_due} for bill ${args.bill.id}?
