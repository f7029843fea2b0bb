policy: airline.booking
version: 2
valid_from: always
permits: [book_reservation]
use: [flights, bags]
let:
  party: args.passengers.size()
  closed: >
    departures.filter(d, !(d.status == "available" && d.?seats[?args.cabin].orValue(0) >= party
      && d.?fares[?args.cabin].hasValue()))
  priced: all_exist && departures.all(d, d.?fares[?args.cabin].hasValue())
  free_bags: party * (bags_by_cabin[args.cabin] + bags_by_membership[args.user_id.membership])
  paid_bags: 'args.total_baggages > free_bags ? args.total_baggages - free_bags : 0'
  insurance_fee: 'args.insurance == "yes" ? 30 : 0'
  due: (departures.sum(d, d.fares[args.cabin]) + insurance_fee) * party + bag_fee * args.nonfree_baggages
  offered: args.payment_methods.sum(p, p.amount)
  methods: args.payment_methods.map(p, p.payment_id)
  # A method that is listed twice must cover both amounts together.
  overdrawn: >
    methods.distinct().filter(m, (m.kind != "credit_card" || has(m.balance))
      && m.?balance.orValue(decimal(0)) < args.payment_methods.filter(p, p.payment_id == m).sum(p, p.amount))
rules:
  - id: passengers
    cites: A2; Book flight, Passengers
    require: party >= 1 && party <= 5
    else: deny
    because: A reservation is for one to five passengers, and this has ${party}.
    remedy: Book a larger party as several reservations.
  - id: payment-mix
    cites: A3; Book flight, Payment
    require: >
      methods.count(m, m.kind == "certificate") <= 1 && methods.count(m, m.kind == "credit_card") <= 1
      && methods.count(m, m.kind == "gift_card") <= 3
    else: deny
    because: The payments go beyond one certificate, one credit card and three gift cards.
    remedy: Use fewer methods, list each once, and put the rest on the credit card.
  - id: own-methods
    cites: A4; Book flight, Payment
    require: methods.all(m, m.held_by == principal)
    else: deny
    because: A payment method is not in this customer's profile.
    remedy: Ask the customer to choose from their own methods.
  - id: balances
    cites: A4; Book flight, Payment
    require: overdrawn.size() == 0
    else: deny
    because: More is charged to ${overdrawn.map(m, m.id).join(", ")} than the balance covers.
    remedy: Charge at most the balance, and put the rest on another method. A certificate pays only once.
  - id: seats
    cites: A5; Flight
    when: all_exist
    require: closed.size() == 0
    else: deny
    because: A party of ${party} cannot be booked in ${args.cabin} on ${closed.map(d, d.id).join(", ")}.
    remedy: Offer another flight, date or cabin.
  - id: paid-bags
    cites: A6; Book flight, Checked bag allowance
    require: args.total_baggages >= 0 && args.nonfree_baggages == paid_bags
    else: deny
    because: The free allowance is ${free_bags}, so a total of ${args.total_baggages} with ${args.nonfree_baggages} paid does not add up.
    remedy: Give a total of zero or more, and set nonfree_baggages to ${paid_bags}.
  - id: total
    cites: A7; Book flight, Checked bag allowance and Travel insurance
    when: priced
    require: offered == due
    else: deny
    because: The payments come to ${offered}, but fares, insurance and bags come to ${due}.
    remedy: Confirm the price of ${due} with the customer, and make the payments add up to it.
