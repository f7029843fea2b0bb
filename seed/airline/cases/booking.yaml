# PX1 on 2026-03-10 costs 100 in economy. It has two seats in business, at 300.

- name: Two insured passengers with a paid bag
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers:
      - {first_name: Noor, last_name: Haddad, dob: 1990-04-01}
      - {first_name: Sami, last_name: Haddad, dob: 1990-04-02}
    payment_methods:
      - {payment_id: noor-certificate, amount: 150}
      - {payment_id: noor-gift, amount: 100}
      - {payment_id: noor-visa, amount: 60}
    total_baggages: 3
    nonfree_baggages: 1
    insurance: "yes"
  principal: User/noor
  expect: allow

- name: For another customer
  action: book_reservation
  args:
    user_id: emil
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: noor-visa, amount: 100}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.user#own-profile]

- name: No passenger
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers: []
    payment_methods: []
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.booking#passengers]

- name: Five passengers
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers:
      - {first_name: Noor, last_name: Haddad, dob: 1990-04-01}
      - {first_name: Sami, last_name: Haddad, dob: 1990-04-02}
      - {first_name: Lina, last_name: Haddad, dob: 1990-04-03}
      - {first_name: Omar, last_name: Haddad, dob: 1990-04-04}
      - {first_name: Rana, last_name: Haddad, dob: 1990-04-05}
    payment_methods: [{payment_id: noor-visa, amount: 500}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: allow

- name: Six passengers
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers:
      - {first_name: Noor, last_name: Haddad, dob: 1990-04-01}
      - {first_name: Sami, last_name: Haddad, dob: 1990-04-02}
      - {first_name: Lina, last_name: Haddad, dob: 1990-04-03}
      - {first_name: Omar, last_name: Haddad, dob: 1990-04-04}
      - {first_name: Rana, last_name: Haddad, dob: 1990-04-05}
      - {first_name: Ziad, last_name: Haddad, dob: 1990-04-06}
    payment_methods: [{payment_id: noor-visa, amount: 600}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.booking#passengers]

- name: Two credit cards
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: noor-visa, amount: 50}, {payment_id: noor-amex, amount: 50}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.booking#payment-mix]

- name: Four gift card payments
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods:
      - {payment_id: noor-gift, amount: 25}
      - {payment_id: noor-gift, amount: 25}
      - {payment_id: noor-gift, amount: 25}
      - {payment_id: noor-gift, amount: 25}
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.booking#payment-mix]

- name: Another customer's card
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: emil-visa, amount: 100}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.booking#own-methods]

- name: A gift card listed twice, past its balance
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers:
      - {first_name: Noor, last_name: Haddad, dob: 1990-04-01}
      - {first_name: Sami, last_name: Haddad, dob: 1990-04-02}
    payment_methods: [{payment_id: noor-gift, amount: 100}, {payment_id: noor-gift, amount: 100}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.booking#balances]

- name: A negative payment that offsets another
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: noor-visa, amount: 150}, {payment_id: noor-gift, amount: -50}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [INVALID_ARGUMENTS]

- name: What is left of a used certificate
  after:
    - args:
        user_id: noor
        origin: PDX
        destination: AUS
        flight_type: one_way
        cabin: economy
        flights: [{flight_number: PX1, date: 2026-03-10}]
        passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
        payment_methods: [{payment_id: noor-certificate, amount: 100}]
        total_baggages: 0
        nonfree_baggages: 0
        insurance: "no"
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: noor-certificate, amount: 100}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.booking#balances]

- name: No flight
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: []
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: []
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.flights#at-least-one]

- name: A flight that does not exist
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}, {flight_number: PX9, date: 2026-03-10}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: noor-visa, amount: 100}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.flights#exist]

- name: A flight number that is no id
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: " PX1", date: 2026-03-10}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: noor-visa, amount: 100}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.flights#exist]

- name: A flight listed twice
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}, {flight_number: PX1, date: 2026-03-10}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: noor-visa, amount: 200}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.flights#listed-once]

- name: A delayed flight
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-02}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: noor-visa, amount: 100}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.booking#seats]

- name: The last two seats
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: business
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers:
      - {first_name: Noor, last_name: Haddad, dob: 1990-04-01}
      - {first_name: Sami, last_name: Haddad, dob: 1990-04-02}
    payment_methods: [{payment_id: noor-visa, amount: 600}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: allow

- name: A seat too few
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: business
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers:
      - {first_name: Noor, last_name: Haddad, dob: 1990-04-01}
      - {first_name: Sami, last_name: Haddad, dob: 1990-04-02}
      - {first_name: Lina, last_name: Haddad, dob: 1990-04-03}
    payment_methods: [{payment_id: noor-visa, amount: 900}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.booking#seats]

- name: A cabin that the flight lacks
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: business
    flights: [{flight_number: PX1, date: 2026-03-11}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: noor-visa, amount: 100}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.booking#seats]

- name: A gold member's three free bags
  action: book_reservation
  args:
    user_id: emil
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: emil-visa, amount: 100}]
    total_baggages: 3
    nonfree_baggages: 0
    insurance: "no"
  principal: User/emil
  expect: allow

- name: A bag past the allowance, unpaid
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: noor-visa, amount: 100}]
    total_baggages: 2
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.booking#paid-bags]

- name: A free bag, charged for
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: noor-visa, amount: 150}]
    total_baggages: 1
    nonfree_baggages: 1
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.booking#paid-bags]

- name: A negative number of bags
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: noor-visa, amount: 100}]
    total_baggages: -1
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.booking#paid-bags]

- name: Negative paid bags as a discount
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: noor-visa, amount: 50}]
    total_baggages: 0
    nonfree_baggages: -1
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.booking#paid-bags]

- name: Insurance that is not paid for
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: noor-visa, amount: 100}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "yes"
  principal: User/noor
  expect: deny
  reasons: [airline.booking#total]

- name: A cent too much
  action: book_reservation
  args:
    user_id: noor
    origin: PDX
    destination: AUS
    flight_type: one_way
    cabin: economy
    flights: [{flight_number: PX1, date: 2026-03-10}]
    passengers: [{first_name: Noor, last_name: Haddad, dob: 1990-04-01}]
    payment_methods: [{payment_id: noor-visa, amount: 100.01}]
    total_baggages: 0
    nonfree_baggages: 0
    insurance: "no"
  principal: User/noor
  expect: deny
  reasons: [airline.booking#total]
