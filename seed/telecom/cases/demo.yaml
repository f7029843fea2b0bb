- name: A payment request for an overdue bill
  action: send_payment_request
  args: {bill: piet-april}
  principal: Customer/piet
  expect: allow

- name: Resuming a line before that bill is paid
  action: resume_line
  args: {line: piet-phone}
  principal: Customer/piet
  expect: deny
  reasons: [telecom.resume#paid-up]

- name: More data, once the customer agrees to its price
  action: refuel_data
  args: {line: noor-phone, gb: 2}
  principal: Customer/noor
  expect: review
  reasons: [telecom.refuel#price]
