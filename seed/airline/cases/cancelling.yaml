# Every reservation was made on 2026-02-01 at 12:00 UTC.

- name: Exactly 24 hours after booking
  action: cancel_reservation
  args: {reservation_id: round-trip}
  principal: User/noor
  at: 2026-02-02T12:00:00Z
  expect: allow

- name: A second later
  action: cancel_reservation
  args: {reservation_id: round-trip}
  principal: User/noor
  at: 2026-02-02T12:00:01Z
  expect: deny
  reasons: [airline.cancel#grounds]

- name: Business class
  facts:
    - {node: Reservation/round-trip, props: {cabin: business}, source: backend}
  action: cancel_reservation
  args: {reservation_id: round-trip}
  principal: User/noor
  at: 2026-03-02
  expect: allow

- name: The airline cancelled the flight
  action: cancel_reservation
  args: {reservation_id: called-off}
  principal: User/noor
  at: 2026-03-02
  expect: allow

- name: Insurance alone
  facts:
    - {node: Reservation/round-trip, props: {insured: true}, source: backend}
  action: cancel_reservation
  args: {reservation_id: round-trip}
  principal: User/noor
  at: 2026-03-02
  expect: review
  reasons: [airline.cancel#insured-reason]

- name: Insurance, and a cancelled flight
  facts:
    - {node: Reservation/called-off, props: {insured: true}, source: backend}
  action: cancel_reservation
  args: {reservation_id: called-off}
  principal: User/noor
  at: 2026-03-02
  expect: allow

- name: Business class, but partly flown
  action: cancel_reservation
  args: {reservation_id: half-flown}
  principal: User/noor
  at: 2026-03-02
  expect: deny
  reasons: [airline.cancel#not-flown]

- name: Another customer's reservation
  action: cancel_reservation
  args: {reservation_id: gold-called-off}
  principal: User/noor
  at: 2026-03-02
  expect: deny
  reasons: [airline.reservation#own-reservation]

- name: A second time
  after:
    - args: {reservation_id: called-off}
  action: cancel_reservation
  args: {reservation_id: called-off}
  principal: User/noor
  at: 2026-03-02
  expect: deny
  reasons: [airline.reservation#not-cancelled]
