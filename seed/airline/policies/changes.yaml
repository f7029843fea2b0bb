definitions: payment
let:
  method: args.payment_id
  balance: method.?balance.orValue(decimal(0))
---
policy: airline.change-payment
version: 1
restricts: [update_reservation_flights, update_reservation_baggages]
use: [payment]
rules:
  - id: own-method
    cites: A11; Modify flight, Payment
    require: method.held_by == principal
    else: deny
    because: ${method.id} is not in this customer's profile.
    remedy: Ask the customer to choose one of their own cards.
  - id: card
    cites: A11; Modify flight, Payment
    require: method.kind in ["credit_card", "gift_card"]
    else: deny
    because: A certificate cannot pay for a change.
    remedy: Ask for a credit card or a gift card.
---
policy: airline.change-flights
version: 2
valid_from: always
permits: [update_reservation_flights]
use: [reservation, flights, payment]
let:
  same_flights: sets.equivalent(listed, held.map(d, d.id))
  same_cabin: args.cabin == reservation.cabin
  # A leg that stays in its cabin keeps its seats and its price. Every other flight is bought anew.
  dropped: paid.filter(id, !(same_cabin && id in listed))
  bought: departures.filter(d, !(same_cabin && d in held))
  closed: >
    bought.filter(d, !(d.status == "available" && d.?seats[?args.cabin].orValue(0) >= reservation.passengers
      && d.?fares[?args.cabin].hasValue()))
  priced: all_exist && bought.all(d, d.?fares[?args.cabin].hasValue())
  difference: (bought.sum(d, d.fares[args.cabin]) - dropped.sum(id, paid[id])) * reservation.passengers
  last_stop: 'reservation.trip == "round_trip" ? reservation.origin : reservation.destination'
rules:
  - id: seats
    cites: A5; Flight, Change flights
    when: all_exist
    require: closed.size() == 0
    else: deny
    because: A party of ${reservation.passengers} cannot be booked in ${args.cabin} on ${closed.map(d, d.id).join(", ")}.
    remedy: Offer another flight, date or cabin.
  - id: basic-economy
    cites: A8; Change flights
    when: reservation.cabin == "basic_economy"
    require: same_flights
    else: deny
    because: A basic economy reservation cannot move to other flights.
    remedy: Its cabin can still change, on the flights that it has.
  - id: route
    cites: A9; Change flights
    when: listed.size() > 0 && all_exist
    require: >
      departures[0].origin == reservation.origin
      && departures.exists(d, d.destination == reservation.destination)
      && departures[departures.size() - 1].destination == last_stop
    else: deny
    because: The trip must leave from ${reservation.origin}, reach ${reservation.destination} and end at ${last_stop}.
    remedy: List the whole trip in the order of travel, including the flights that stay.
  - id: cabin
    cites: A10; Change cabin
    when: '!same_cabin'
    require: '!flown'
    else: deny
    because: A flight of this reservation has taken off, so its cabin is fixed.
  - id: gift-card-covers
    cites: A11; Change cabin, and Modify flight, Payment
    when: method.kind == "gift_card" && priced
    require: balance >= difference
    else: deny
    because: The gift card holds less than the fare difference of ${difference}.
    remedy: Ask for another card.
---
policy: airline.change-bags
version: 2
valid_from: always
permits: [update_reservation_baggages]
use: [reservation, bags, payment]
let:
  free_bags: >
    reservation.passengers * (bags_by_cabin[reservation.cabin] + bags_by_membership[reservation.booked_by.membership])
  paid_bags: 'args.total_baggages > free_bags ? args.total_baggages - free_bags : 0'
  charge: bag_fee * (decimal(args.nonfree_baggages) - reservation.paid_bags)
rules:
  - id: paid-bags
    cites: A6; Book flight, Checked bag allowance
    require: args.nonfree_baggages == paid_bags
    else: deny
    because: The free allowance is ${free_bags}, so a total of ${args.total_baggages} with ${args.nonfree_baggages} paid does not add up.
    remedy: Set nonfree_baggages to ${paid_bags}.
  - id: gift-card-covers
    cites: A11; Modify flight, Payment
    when: method.kind == "gift_card"
    require: balance >= charge
    else: deny
    because: The gift card holds less than the ${charge} for the added bags.
    remedy: Ask for another card.
  - id: none-removed
    cites: A12; Change baggage and insurance
    require: args.total_baggages >= reservation.total_bags
    else: deny
    because: Checked bags cannot be taken off a reservation, and this one has ${reservation.total_bags}.
    remedy: Give the new total, not the number of bags to add.
---
policy: airline.change-passengers
version: 1
permits: [update_reservation_passengers]
use: [reservation]
rules:
  - id: same-number
    cites: A13; Change passengers
    floor: true                         # the policy denies this to human agents too
    require: args.passengers.size() == reservation.passengers
    else: deny
    because: The reservation is for a party of ${reservation.passengers}, and that number cannot change.
    remedy: List every passenger, including those who stay. Book anyone else separately.
