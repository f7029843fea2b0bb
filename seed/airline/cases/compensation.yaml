# Emil, a gold member, has a cancelled trip for two and a delayed one for three. Noor is a regular member.

- name: 100 a passenger for a cancelled flight
  action: send_certificate
  args: {user_id: emil, amount: 200}
  principal: User/emil
  expect: allow

- name: 50 a passenger for a delayed flight
  action: send_certificate
  args: {user_id: emil, amount: 150}
  principal: User/emil
  expect: review
  reasons: [airline.compensation#delay]

- name: 100 a passenger for a delayed flight
  action: send_certificate
  args: {user_id: emil, amount: 300}
  principal: User/emil
  expect: deny
  reasons: [airline.compensation#grounds]

- name: A regular member in economy, uninsured
  action: send_certificate
  args: {user_id: noor, amount: 100}
  principal: User/noor
  expect: deny
  reasons: [airline.compensation#grounds]

- name: A regular member with insurance
  facts:
    - {node: Reservation/called-off, props: {insured: true}, source: backend}
  action: send_certificate
  args: {user_id: noor, amount: 100}
  principal: User/noor
  expect: allow

- name: The insurance is on another reservation
  facts:
    - {node: Reservation/basic, props: {insured: true}, source: backend}
  action: send_certificate
  args: {user_id: noor, amount: 100}
  principal: User/noor
  expect: deny
  reasons: [airline.compensation#grounds]

- name: Twice for one trip
  after:
    - args: {user_id: emil, amount: 200}
  action: send_certificate
  args: {user_id: emil, amount: 200}
  principal: User/emil
  expect: review
  reasons: [airline.compensation#once]

- name: An amount that fits a delayed trip, and a cancelled one too
  facts:
    - {node: Reservation/gold-delayed, props: {passengers: 4}, source: backend}
  action: send_certificate
  args: {user_id: emil, amount: 200}
  principal: User/emil
  expect: allow
