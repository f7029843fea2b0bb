- name: A refund within the return window
  action: refund.issue
  args: {order: 1001, amount: 40.00 EUR}
  principal: Customer/7
  at: 2026-03-20T09:00:00Z
  expect: allow

- name: Outside the return window
  action: refund.issue
  args: {order: 1101, amount: 40.00 EUR}
  principal: Customer/11
  at: 2026-04-03T09:00:00Z
  expect: deny
  reasons: [refunds.standard#window]

- name: The entitlement changed
  action: refund.issue
  args: {order: 1001, amount: 40.00 EUR}
  principal: Customer/7
  at: 2026-05-02T09:00:00Z
  expect: deny
  reasons: [refunds.standard#window]

- name: A regional exception that does not apply
  action: refund.issue
  args: {order: 1301, amount: 40.00 EUR}
  principal: Customer/13
  at: 2026-03-13T09:00:00Z
  expect: deny
  reasons: [refunds.standard#final-sale]
