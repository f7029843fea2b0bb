# Days count from delivery, which for most orders here was on 2026-03-03.

- name: The last second of day 30
  action: refund.issue
  args: {order: 1101, amount: 40.00 EUR}
  principal: Customer/11
  at: 2026-04-02T23:59:59Z
  expect: allow

- name: Day 31
  action: refund.issue
  args: {order: 1101, amount: 40.00 EUR}
  principal: Customer/11
  at: 2026-04-03
  expect: deny
  reasons: [refunds.standard#window]

- name: A member at the purchase, lapsed since, on day 60
  action: refund.issue
  args: {order: 1002, amount: 40.00 EUR}
  principal: Customer/7
  at: 2026-03-14
  expect: allow

- name: A member at the purchase, on day 90
  action: refund.issue
  args: {order: 1002, amount: 40.00 EUR}
  principal: Customer/7
  at: 2026-04-13
  expect: allow

- name: A member at the purchase, on day 91
  action: refund.issue
  args: {order: 1002, amount: 40.00 EUR}
  principal: Customer/7
  at: 2026-04-14
  expect: deny
  reasons: [refunds.plus#window]

- name: A member only since the purchase, on day 60
  facts:
    - {edge: holds, from: Customer/11, to: Entitlement/plus, valid_from: 2026-03-10, source: erp}
  action: refund.issue
  args: {order: 1101, amount: 40.00 EUR}
  principal: Customer/11
  at: 2026-05-02
  expect: deny
  reasons: [refunds.standard#window]

- name: A lifetime guarantee, ten years on
  action: refund.issue
  args: {order: 1501, amount: 40.00 EUR}
  principal: Customer/15
  at: 2035-06-05
  expect: allow

- name: Bought before the window was cut to 14 days, on day 20
  facts:
    - {node: Order/2001, props: {placed_at: "2026-05-31T10:00:00Z", delivered_on: 2026-06-02, total: 100.00 EUR}, source: erp}
    - {edge: placed_by, from: Order/2001, to: Customer/7, source: erp}
  action: refund.issue
  args: {order: 2001, amount: 40.00 EUR}
  principal: Customer/7
  at: 2026-06-22
  expect: allow

- name: Bought after the window was cut, on day 14
  facts:
    - {node: Order/2001, props: {placed_at: "2026-06-01T10:00:00Z", delivered_on: 2026-06-02, total: 100.00 EUR}, source: erp}
    - {edge: placed_by, from: Order/2001, to: Customer/7, source: erp}
  action: refund.issue
  args: {order: 2001, amount: 40.00 EUR}
  principal: Customer/7
  at: 2026-06-16
  expect: allow

- name: Bought after the window was cut, on day 20
  facts:
    - {node: Order/2001, props: {placed_at: "2026-06-01T10:00:00Z", delivered_on: 2026-06-02, total: 100.00 EUR}, source: erp}
    - {edge: placed_by, from: Order/2001, to: Customer/7, source: erp}
  action: refund.issue
  args: {order: 2001, amount: 40.00 EUR}
  principal: Customer/7
  at: 2026-06-22
  expect: deny
  reasons: [refunds.standard#window]

- name: Day 31 by the carrier, though day 29 by the ERP
  action: refund.issue
  args: {order: 1001, amount: 40.00 EUR}
  principal: Customer/7
  at: 2026-04-03
  expect: deny
  reasons: [refunds.standard#window]

- name: Day 30 by the carrier, though day 32 by the ERP
  facts:
    - {node: Order/2001, props: {placed_at: "2026-03-01T10:00:00Z", delivered_on: 2026-03-03, total: 100.00 EUR}, source: erp}
    - {edge: placed_by, from: Order/2001, to: Customer/7, source: erp}
    - {node: Order/2001, props: {delivered_on: 2026-03-05}, source: carrier}
  action: refund.issue
  args: {order: 2001, amount: 40.00 EUR}
  principal: Customer/7
  at: 2026-04-04
  expect: allow

- name: No delivery date
  action: refund.issue
  args: {order: 1003, amount: 40.00 EUR}
  principal: Customer/7
  at: 2026-03-20
  expect: review
  reasons: [refunds.standard#window, RULE_UNKNOWN]
