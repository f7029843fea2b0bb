# The round trip is for two in economy. Each paid 90 out, and 80 back for a flight that now costs 100.

- name: A gift card holds exactly the difference, with the kept flight at the price paid
  action: update_reservation_flights
  args:
    reservation_id: round-trip
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-12}, {flight_number: PX2, date: 2026-03-20}]
    payment_id: noor-gift
  principal: User/noor
  expect: allow

- name: A gift card is a cent short
  facts:
    - {node: PaymentMethod/noor-gift, props: {balance: 99.99}, source: backend}
  action: update_reservation_flights
  args:
    reservation_id: round-trip
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-12}, {flight_number: PX2, date: 2026-03-20}]
    payment_id: noor-gift
  principal: User/noor
  expect: deny
  reasons: [airline.change-flights#gift-card-covers]

- name: A new cabin prices every flight anew
  action: update_reservation_flights
  args:
    reservation_id: round-trip
    cabin: business
    flights: [{flight_number: PX1, date: 2026-03-10}, {flight_number: PX2, date: 2026-03-20}]
    payment_id: noor-gift
  principal: User/noor
  expect: deny
  reasons: [airline.change-flights#gift-card-covers]

- name: Paid with a certificate
  action: update_reservation_flights
  args:
    reservation_id: round-trip
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-12}, {flight_number: PX2, date: 2026-03-20}]
    payment_id: noor-certificate
  principal: User/noor
  expect: deny
  reasons: [airline.change-payment#card]

- name: Paid with another customer's card
  action: update_reservation_flights
  args:
    reservation_id: round-trip
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-12}, {flight_number: PX2, date: 2026-03-20}]
    payment_id: emil-visa
  principal: User/noor
  expect: deny
  reasons: [airline.change-payment#own-method]

- name: A new flight with a seat too few
  action: update_reservation_flights
  args:
    reservation_id: round-trip
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-11}, {flight_number: PX2, date: 2026-03-20}]
    payment_id: noor-visa
  principal: User/noor
  expect: deny
  reasons: [airline.change-flights#seats]

- name: A new flight that does not exist
  action: update_reservation_flights
  args:
    reservation_id: round-trip
    cabin: economy
    flights: [{flight_number: PX9, date: 2026-03-11}, {flight_number: PX2, date: 2026-03-20}]
    payment_id: noor-gift
  principal: User/noor
  expect: deny
  reasons: [airline.flights#exist]

- name: No flight at all
  action: update_reservation_flights
  args: {reservation_id: round-trip, cabin: economy, flights: [], payment_id: noor-gift}
  principal: User/noor
  expect: deny
  reasons: [airline.flights#at-least-one]

- name: A round trip that does not come back
  action: update_reservation_flights
  args:
    reservation_id: round-trip
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-12}]
    payment_id: noor-visa
  principal: User/noor
  expect: deny
  reasons: [airline.change-flights#route]

- name: A round trip that misses its destination
  action: update_reservation_flights
  args:
    reservation_id: round-trip
    cabin: economy
    flights: [{flight_number: PX3, date: 2026-03-10}, {flight_number: PX2, date: 2026-03-20}]
    payment_id: noor-visa
  principal: User/noor
  expect: deny
  reasons: [airline.change-flights#route]

- name: A round trip flown backwards
  action: update_reservation_flights
  args:
    reservation_id: round-trip
    cabin: economy
    flights: [{flight_number: PX2, date: 2026-03-20}, {flight_number: PX1, date: 2026-03-10}]
    payment_id: noor-visa
  principal: User/noor
  expect: deny
  reasons: [airline.change-flights#route]

- name: Basic economy moves up a cabin
  action: update_reservation_flights
  args:
    reservation_id: basic
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    payment_id: noor-visa
  principal: User/noor
  expect: allow

- name: Basic economy moves to another day
  action: update_reservation_flights
  args:
    reservation_id: basic
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-12}]
    payment_id: noor-visa
  principal: User/noor
  expect: deny
  reasons: [airline.change-flights#basic-economy]

- name: A flown leg is kept in its cabin
  action: update_reservation_flights
  args:
    reservation_id: half-flown
    cabin: business
    flights: [{flight_number: PX1, date: 2026-03-01}, {flight_number: PX2, date: 2026-03-20}]
    payment_id: noor-visa
  principal: User/noor
  expect: allow

- name: The cabin changes after a flight has landed
  action: update_reservation_flights
  args:
    reservation_id: half-flown
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-12}, {flight_number: PX2, date: 2026-03-20}]
    payment_id: noor-visa
  principal: User/noor
  expect: deny
  reasons: [airline.change-flights#cabin]

- name: Two paid bags on a gift card of 100
  action: update_reservation_baggages
  args: {reservation_id: round-trip, total_baggages: 4, nonfree_baggages: 2, payment_id: noor-gift}
  principal: User/noor
  expect: allow

- name: Three paid bags on a gift card of 100
  action: update_reservation_baggages
  args: {reservation_id: round-trip, total_baggages: 5, nonfree_baggages: 3, payment_id: noor-gift}
  principal: User/noor
  expect: deny
  reasons: [airline.change-bags#gift-card-covers]

- name: Bags that were already paid for are not charged again
  facts:
    - {node: Reservation/round-trip, props: {total_bags: 3, paid_bags: 1}, source: backend}
  action: update_reservation_baggages
  args: {reservation_id: round-trip, total_baggages: 5, nonfree_baggages: 3, payment_id: noor-gift}
  principal: User/noor
  expect: allow

- name: A bag past the allowance, unpaid
  action: update_reservation_baggages
  args: {reservation_id: round-trip, total_baggages: 3, nonfree_baggages: 0, payment_id: noor-visa}
  principal: User/noor
  expect: deny
  reasons: [airline.change-bags#paid-bags]

- name: A bag is removed
  action: update_reservation_baggages
  args: {reservation_id: round-trip, total_baggages: 0, nonfree_baggages: 0, payment_id: noor-visa}
  principal: User/noor
  expect: deny
  reasons: [airline.change-bags#none-removed]

- name: A bag that was just added is removed
  after:
    - args: {reservation_id: round-trip, total_baggages: 3, nonfree_baggages: 1, payment_id: noor-visa}
  action: update_reservation_baggages
  args: {reservation_id: round-trip, total_baggages: 2, nonfree_baggages: 0, payment_id: noor-visa}
  principal: User/noor
  expect: deny
  reasons: [airline.change-bags#none-removed]

- name: Other names for the same number of passengers
  action: update_reservation_passengers
  args:
    reservation_id: round-trip
    passengers:
      - {first_name: Noor, last_name: Haddad, dob: 1990-04-01}
      - {first_name: Sami, last_name: Haddad, dob: 1990-04-02}
  principal: User/noor
  expect: allow

- name: A passenger fewer
  action: update_reservation_passengers
  args: {reservation_id: round-trip, passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]}
  principal: User/noor
  expect: deny
  reasons: [airline.change-passengers#same-number]

- name: A change to a cancelled reservation
  after:
    - action: cancel_reservation
      args: {reservation_id: called-off}
  action: update_reservation_passengers
  args: {reservation_id: called-off, passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]}
  principal: User/noor
  expect: deny
  reasons: [airline.reservation#not-cancelled]
