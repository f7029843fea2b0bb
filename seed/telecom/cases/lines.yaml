# Piet's phone and router are suspended, and the router's contract ended on 30 November 2024.

- name: Another customer's line
  action: enable_roaming
  args: {line: piet-tablet}
  principal: Customer/noor
  expect: deny
  reasons: [telecom.lines#own-line]

- name: Paying the overdue bill, and then resuming the line
  after:
    - {action: send_payment_request, args: {bill: piet-april}, outcome: succeeded}
    - {action: make_payment, args: {bill: piet-april}, expect: review, confirmed: true}
    - {action: make_payment, args: {bill: piet-april}, with_approval: true, outcome: succeeded}
  action: resume_line
  args: {line: piet-phone}
  principal: Customer/piet
  expect: allow

- name: A payment request is no payment
  after:
    - {action: send_payment_request, args: {bill: piet-april}, outcome: succeeded}
  action: resume_line
  args: {line: piet-phone}
  principal: Customer/piet
  expect: deny
  reasons: [telecom.resume#paid-up]

- name: A payment that nobody reported resumes nothing
  after:
    - {action: send_payment_request, args: {bill: piet-april}, outcome: succeeded}
    - {action: make_payment, args: {bill: piet-april}, expect: review, confirmed: true}
    - {action: make_payment, args: {bill: piet-april}, with_approval: true}
  action: resume_line
  args: {line: piet-phone}
  principal: Customer/piet
  expect: deny
  reasons: [telecom.resume#paid-up]

- name: Nor does one that failed
  after:
    - {action: send_payment_request, args: {bill: piet-april}, outcome: succeeded}
    - {action: make_payment, args: {bill: piet-april}, expect: review, confirmed: true}
    - {action: make_payment, args: {bill: piet-april}, with_approval: true, outcome: failed}
  action: resume_line
  args: {line: piet-phone}
  principal: Customer/piet
  expect: deny
  reasons: [telecom.resume#paid-up]

- name: One of two overdue bills is not enough
  after:
    - {action: send_payment_request, args: {bill: wren-march}, outcome: succeeded}
    - {action: make_payment, args: {bill: wren-march}, expect: review, confirmed: true}
    - {action: make_payment, args: {bill: wren-march}, with_approval: true, outcome: succeeded}
  action: resume_line
  args: {line: wren-phone}
  principal: Customer/wren
  expect: deny
  reasons: [telecom.resume#paid-up]

- name: Both are, for a line with no end to its contract
  after:
    - {action: send_payment_request, args: {bill: wren-march}, outcome: succeeded}
    - {action: make_payment, args: {bill: wren-march}, expect: review, confirmed: true}
    - {action: make_payment, args: {bill: wren-march}, with_approval: true, outcome: succeeded}
    - {action: send_payment_request, args: {bill: wren-april}, outcome: succeeded}
    - {action: make_payment, args: {bill: wren-april}, expect: review, confirmed: true}
    - {action: make_payment, args: {bill: wren-april}, with_approval: true, outcome: succeeded}
  action: resume_line
  args: {line: wren-phone}
  principal: Customer/wren
  expect: allow

- name: Paying does not bring back an ended contract
  after:
    - {action: send_payment_request, args: {bill: piet-april}, outcome: succeeded}
    - {action: make_payment, args: {bill: piet-april}, expect: review, confirmed: true}
    - {action: make_payment, args: {bill: piet-april}, with_approval: true, outcome: succeeded}
  action: resume_line
  args: {line: piet-router}
  principal: Customer/piet
  expect: deny
  reasons: [telecom.resume#in-contract]

- name: Resuming a line that is active
  action: resume_line
  args: {line: noor-phone}
  principal: Customer/noor
  expect: deny
  reasons: [telecom.resume#suspended]

- name: Suspending for an overdue bill
  action: suspend_line
  args: {line: piet-tablet}
  principal: Customer/piet
  expect: allow

- name: Suspending on a contract's last evening
  action: suspend_line
  args: {line: noor-watch}
  principal: Customer/noor
  at: 2024-09-30T23:59:00-04:00
  expect: deny
  reasons: [telecom.suspend#grounds]

- name: Suspending once it has ended
  action: suspend_line
  args: {line: noor-watch}
  principal: Customer/noor
  at: 2024-10-01T00:00:00-04:00
  expect: allow

- name: Suspending a line that is suspended
  action: suspend_line
  args: {line: piet-phone}
  principal: Customer/piet
  expect: deny
  reasons: [telecom.suspend#active]

- name: Roaming costs nothing, and needs no yes
  action: enable_roaming
  args: {line: noor-phone}
  principal: Customer/noor
  expect: allow

- name: Roaming that is already on
  action: enable_roaming
  args: {line: noor-tablet}
  principal: Customer/noor
  expect: deny
  reasons: [telecom.roaming#not-yet-on]
