# Noor's gift card holds 100. PX1 has one seat left in economy on 11 March.

- name: A gift card of 100 pays for only one booking of 100
  after:
    - args: &by-gift-card
        user_id: noor
        origin: PDX
        destination: AUS
        flight_type: one_way
        cabin: economy
        flights: [{flight_number: PX1, date: 2026-03-10}]
        passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
        payment_methods: [{payment_id: noor-gift, amount: 100}]
        total_baggages: 0
        nonfree_baggages: 0
        insurance: "no"
  action: book_reservation
  args: *by-gift-card
  principal: User/noor
  expect: deny
  reasons: [airline.booking#balances]

- name: It pays for another if the first failed
  after:
    - {args: *by-gift-card, outcome: failed}
  action: book_reservation
  args: *by-gift-card
  principal: User/noor
  expect: allow

- name: It has nothing left for a bag
  after:
    - {action: book_reservation, args: *by-gift-card}
  action: update_reservation_baggages
  args: {reservation_id: basic, total_baggages: 1, nonfree_baggages: 1, payment_id: noor-gift}
  principal: User/noor
  expect: deny
  reasons: [airline.change-bags#gift-card-covers]

- name: Each of two bags is charged once
  after:
    - {args: {reservation_id: basic, total_baggages: 1, nonfree_baggages: 1, payment_id: noor-gift}, outcome: succeeded}
  action: update_reservation_baggages
  args: {reservation_id: basic, total_baggages: 2, nonfree_baggages: 2, payment_id: noor-gift}
  principal: User/noor
  expect: allow

- name: The last seat is sold once
  after:
    - args: &last-seat
        user_id: noor
        origin: PDX
        destination: AUS
        flight_type: one_way
        cabin: economy
        flights: [{flight_number: PX1, date: 2026-03-11}]
        passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
        payment_methods: [{payment_id: noor-visa, amount: 130}]
        total_baggages: 0
        nonfree_baggages: 0
        insurance: "no"
  action: book_reservation
  args: *last-seat
  principal: User/noor
  expect: deny
  reasons: [airline.booking#seats]

- name: After an upgrade from basic economy, a change of flights takes the last seat
  after:
    - &upgrade
      action: update_reservation_flights
      args: {reservation_id: basic, cabin: economy, flights: [{flight_number: PX1, date: 2026-03-10}], payment_id: noor-gift}
      outcome: succeeded
    - action: update_reservation_flights
      args: &a-day-later {reservation_id: basic, cabin: economy, flights: [{flight_number: PX1, date: 2026-03-11}], payment_id: noor-gift}
  action: book_reservation
  args: *last-seat
  principal: User/noor
  expect: deny
  reasons: [airline.booking#seats]

- name: An upgrade that nobody reported does not free the flights
  after:
    - args: {reservation_id: basic, cabin: economy, flights: [{flight_number: PX1, date: 2026-03-10}], payment_id: noor-visa}
  action: update_reservation_flights
  args: *a-day-later
  principal: User/noor
  expect: deny
  reasons: [airline.change-flights#basic-economy]

- name: The upgrade took 40 of the card, so a booking of 100 is too much
  after: [*upgrade]
  action: book_reservation
  args: *by-gift-card
  principal: User/noor
  expect: deny
  reasons: [airline.booking#balances]

- name: A trip that was moved off its cancelled flight is no longer free to cancel
  after:
    - action: update_reservation_flights
      args: {reservation_id: called-off, cabin: economy, flights: [{flight_number: PX1, date: 2026-03-10}], payment_id: noor-visa}
      outcome: succeeded
  action: cancel_reservation
  args: {reservation_id: called-off}
  principal: User/noor
  at: 2026-03-02
  expect: deny
  reasons: [airline.cancel#grounds]

- name: A seat counts once when the airline's export has it
  after:
    - {args: *last-seat, at: 2026-03-01T10:00:00Z, outcome: succeeded}
    - as_of: 2026-03-01T11:30:00Z
      facts:
        - {node: Departure/PX1@2026-03-11, props: {seats: {economy: 1}}, ref: another customer cancelled, source: backend}
  action: book_reservation
  args: *last-seat
  principal: User/noor
  at: 2026-03-01T12:00:00Z
  expect: allow

- name: The airline moved a changed trip again, to a flight that has flown
  after:
    - action: update_reservation_flights
      args: {reservation_id: basic, cabin: business, flights: [{flight_number: PX1, date: 2026-03-10}], payment_id: noor-visa}
      at: 2026-02-20T10:00:00Z
      outcome: succeeded
    - as_of: 2026-03-01T20:00:00Z
      facts:
        - {edge: departure, from: Leg/basic-1, to: Departure/PX1@2026-03-01, source: backend}
  action: cancel_reservation
  args: {reservation_id: basic}
  principal: User/noor
  at: 2026-03-02
  expect: deny
  reasons: [airline.cancel#not-flown]
