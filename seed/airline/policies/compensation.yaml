# The call names no reservation, so the amount must fit one of the customer's.
policy: airline.compensation
version: 1
permits: [send_certificate]
let:
  eligible: >
    args.user_id.reservations.filter(r,
      args.user_id.membership in ["silver", "gold"] || r.insured || r.cabin == "business")
  cancelled: >
    eligible.filter(r, args.amount == 100 * r.passengers && r.legs.exists(l, l.departure.status == "cancelled"))
  delayed: >
    eligible.filter(r, args.amount == 50 * r.passengers && r.legs.exists(l, l.departure.status == "delayed"))
  # Only its amount tells which trip an earlier certificate was for.
  sent: prior(args.user_id, "send_certificate").count(d, d.args.amount == args.amount)
rules:
  - id: grounds
    cites: A16; Refunds and Compensation
    require: cancelled.size() > 0 || delayed.size() > 0
    else: deny
    because: No reservation of this customer earns a certificate of ${args.amount}.
    remedy: >
      Offer 100 a passenger for a cancelled flight, or 50 for a delayed one, and only
      to a silver or gold member, or on an insured or business reservation.
  - id: delay
    cites: A16; Refunds and Compensation
    when: delayed.size() > 0
    require: cancelled.size() > 0
    else: review
    because: A delay earns a certificate only once the customer has changed or cancelled the trip over it.
    remedy: Have a person confirm that they did.
  - id: once
    cites: A16; Refunds and Compensation
    when: cancelled.size() > 0
    require: sent < cancelled.size()
    else: review
    because: A certificate of ${args.amount} was already sent for each cancelled trip that earns one.
    remedy: Have a person confirm that this is for something else.
