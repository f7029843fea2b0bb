- name: Basic economy cannot change flights
  action: update_reservation_flights
  args:
    reservation_id: basic
    cabin: basic_economy
    flights: [{flight_number: PX1, date: 2026-03-12}]
    payment_id: noor-visa
  principal: User/noor
  expect: deny
  reasons: [airline.change-flights#basic-economy]

- name: A certificate for a delay needs a person
  action: send_certificate
  args: {user_id: emil, amount: 150}
  principal: User/emil
  expect: review
  reasons: [airline.compensation#delay]
