# Noor owes nothing. Piet has one overdue bill, and Wren has two.

- name: Another customer's bill
  action: send_payment_request
  args: {bill: piet-april}
  principal: Customer/noor
  expect: deny
  reasons: [telecom.bills#own-bill]

- name: A bill that is not yet due
  action: send_payment_request
  args: {bill: noor-may}
  principal: Customer/noor
  expect: deny
  reasons: [telecom.payment-request#overdue]

- name: A second request for the same bill
  after:
    - {action: send_payment_request, args: {bill: wren-march}, outcome: succeeded}
  action: send_payment_request
  args: {bill: wren-march}
  principal: Customer/wren
  expect: deny
  reasons: [telecom.payment-request#overdue]

- name: A request while another is open
  after:
    - {action: send_payment_request, args: {bill: wren-march}, outcome: succeeded}
  action: send_payment_request
  args: {bill: wren-april}
  principal: Customer/wren
  expect: deny
  reasons: [telecom.payment-request#one-at-a-time]

- name: A request that nobody reported may be open too
  after:
    - {action: send_payment_request, args: {bill: wren-march}}
  action: send_payment_request
  args: {bill: wren-april}
  principal: Customer/wren
  expect: deny
  reasons: [telecom.payment-request#one-at-a-time]

- name: One that failed is not
  after:
    - {action: send_payment_request, args: {bill: wren-march}, outcome: failed}
  action: send_payment_request
  args: {bill: wren-april}
  principal: Customer/wren
  expect: allow

- name: The next request, once the first bill is paid
  after:
    - {action: send_payment_request, args: {bill: wren-march}, outcome: succeeded}
    - {action: make_payment, args: {bill: wren-march}, expect: review, confirmed: true}
    - {action: make_payment, args: {bill: wren-march}, with_approval: true, outcome: succeeded}
  action: send_payment_request
  args: {bill: wren-april}
  principal: Customer/wren
  expect: allow

- name: A payment with no request
  action: make_payment
  args: {bill: piet-april}
  principal: Customer/piet
  expect: deny
  reasons: [telecom.payment#requested]

- name: A request that nobody reported permits no payment
  after:
    - {action: send_payment_request, args: {bill: piet-april}}
  action: make_payment
  args: {bill: piet-april}
  principal: Customer/piet
  expect: deny
  reasons: [telecom.payment#requested]

- name: The customer is told the amount
  after:
    - {action: send_payment_request, args: {bill: piet-april}, outcome: succeeded}
  action: make_payment
  args: {bill: piet-april}
  principal: Customer/piet
  expect: review
  reasons: [telecom.payment#accepted]
  asks: Pay 57.40 USD for bill piet-april?

- name: A payment that the customer accepted
  after:
    - {action: send_payment_request, args: {bill: piet-april}, outcome: succeeded}
    - {action: make_payment, args: {bill: piet-april}, expect: review, confirmed: true}
  action: make_payment
  args: {bill: piet-april}
  principal: Customer/piet
  with_approval: true
  expect: allow

- name: One that they declined
  after:
    - {action: send_payment_request, args: {bill: piet-april}, outcome: succeeded}
    - {args: {bill: piet-april}, expect: review, declined: true}
  action: make_payment
  args: {bill: piet-april}
  principal: Customer/piet
  with_approval: true
  expect: deny
  reasons: [REJECTED]

- name: A bill is not paid twice
  after:
    - {action: send_payment_request, args: {bill: piet-april}, outcome: succeeded}
    - {action: make_payment, args: {bill: piet-april}, expect: review, confirmed: true}
    - {action: make_payment, args: {bill: piet-april}, with_approval: true}
  action: make_payment
  args: {bill: piet-april}
  principal: Customer/piet
  expect: deny
  reasons: [telecom.payment#requested]
