- name: An agent refunded 60 of 100, and now 40 more
  after:
    - args: {order: 1101, amount: 60.00 EUR}
  action: refund.issue
  args: {order: 1101, amount: 40.00 EUR}
  principal: Customer/11
  at: 2026-03-08
  expect: allow

- name: An agent refunded 60 of 100, and now 50 more
  after:
    - args: {order: 1101, amount: 60.00 EUR}
  action: refund.issue
  args: {order: 1101, amount: 50.00 EUR}
  principal: Customer/11
  at: 2026-03-08
  expect: deny
  reasons: [refunds.cap#within-total]

- name: A person refunded 60 of 100 outside Precept, and now 50 more
  facts:
    - {node: Refund/r1, props: {amount: 60.00 EUR}, source: erp}
    - {edge: refund_of, from: Refund/r1, to: Order/1101, source: erp}
  action: refund.issue
  args: {order: 1101, amount: 50.00 EUR}
  principal: Customer/11
  at: 2026-03-08
  expect: deny
  reasons: [refunds.cap#within-total]

- name: In Brazil, 60 of 100 was refunded, and now 50 more
  after:
    - args: {order: 1401, amount: 60.00 BRL}
  action: refund.issue
  args: {order: 1401, amount: 50.00 BRL}
  principal: Customer/14
  at: 2026-03-08
  expect: deny
  reasons: [refunds.cap#within-total]

- name: The shop's running total says 60 of 100, and now 50 more
  facts:
    - {node: Order/1101, props: {refunded: 60.00 EUR}, source: erp}
  action: refund.issue
  args: {order: 1101, amount: 50.00 EUR}
  principal: Customer/11
  at: 2026-03-08
  expect: deny
  reasons: [refunds.cap#within-total]

- name: A refund that is both a record and in the running total counts once
  facts:
    - {node: Order/1101, props: {refunded: 60.00 EUR}, source: erp}
    - {node: Refund/r1, props: {amount: 60.00 EUR}, source: erp}
    - {edge: refund_of, from: Refund/r1, to: Order/1101, source: erp}
  action: refund.issue
  args: {order: 1101, amount: 40.00 EUR}
  principal: Customer/11
  at: 2026-03-08
  expect: allow

- name: Of 100, 40 was never paid and 20 was refunded, and now 50 more
  facts:
    - {node: Order/1101, props: {outstanding: 40.00 EUR, refunded: 20.00 EUR}, source: erp}
  action: refund.issue
  args: {order: 1101, amount: 50.00 EUR}
  principal: Customer/11
  at: 2026-03-08
  expect: deny
  reasons: [refunds.cap#within-total]

- name: Of 100, 40 was never paid and 20 was refunded, and now the other 40
  facts:
    - {node: Order/1101, props: {outstanding: 40.00 EUR, refunded: 20.00 EUR}, source: erp}
  action: refund.issue
  args: {order: 1101, amount: 40.00 EUR}
  principal: Customer/11
  at: 2026-03-08
  expect: allow

- name: The shop calls an order refunded after 60 of 100, and now 40 more
  facts:
    - {node: Order/1101, props: {financial_status: refunded, refunded: 60.00 EUR}, source: erp}
  action: refund.issue
  args: {order: 1101, amount: 40.00 EUR}
  principal: Customer/11
  at: 2026-03-08
  expect: deny
  reasons: [refunds.cap#within-total]

- name: The payment was voided
  facts:
    - {node: Order/1101, props: {financial_status: voided}, source: erp}
  action: refund.issue
  args: {order: 1101, amount: 40.00 EUR}
  principal: Customer/11
  at: 2026-03-08
  expect: deny
  reasons: [refunds.cap#collected]

- name: An undated running total does not show an agent's 60 of 100 yet, and now 60 more
  facts:
    - {node: Order/1101, props: {refunded: 0.00 EUR}, source: erp}
  after:
    - args: {order: 1101, amount: 60.00 EUR}
  action: refund.issue
  args: {order: 1101, amount: 60.00 EUR}
  principal: Customer/11
  at: 2026-03-08
  expect: deny
  reasons: [refunds.cap#within-total]

- name: A running total was cut after an agent's 60 of 100 but before the shop booked it, and now 60 more
  facts:
    - {node: Order/1501, props: {refunded: 0.00 EUR}, as_of: "2025-07-02T00:00:00Z", source: erp}
  after:
    - {args: {order: 1501, amount: 60.00 EUR}, at: "2025-07-01T15:00:00Z"}
  action: refund.issue
  args: {order: 1501, amount: 60.00 EUR}
  principal: Customer/15
  at: 2025-07-03T09:00:00Z
  expect: deny
  reasons: [refunds.cap#within-total]

- name: The running total shows a person's 30 of 100 but not an agent's 60, and now 30 more
  facts:
    - {node: Order/1101, props: {refunded: 30.00 EUR}, source: erp}
  after:
    - args: {order: 1101, amount: 60.00 EUR}
  action: refund.issue
  args: {order: 1101, amount: 30.00 EUR}
  principal: Customer/11
  at: 2026-03-08
  expect: deny
  reasons: [refunds.cap#within-total]

- name: A lifetime guarantee does not lift the cap
  action: refund.issue
  args: {order: 1501, amount: 100.01 EUR}
  principal: Customer/15
  at: 2026-03-08
  expect: deny
  reasons: [refunds.cap#within-total]

- name: Another currency than was paid
  action: refund.issue
  args: {order: 1101, amount: 40.00 USD}
  principal: Customer/11
  at: 2026-03-08
  expect: deny
  reasons: [refunds.cap#currency]

- name: A negative amount
  action: refund.issue
  args: {order: 1101, amount: -40.00 EUR}
  principal: Customer/11
  at: 2026-03-08
  expect: deny
  reasons: [INVALID_ARGUMENTS]

- name: Yen have no minor unit
  facts:
    - {node: Order/2001, props: {placed_at: "2026-03-01T10:00:00Z", delivered_on: 2026-03-03, total: 9000 JPY}, source: erp}
    - {edge: placed_by, from: Order/2001, to: Customer/7, source: erp}
  action: refund.issue
  args: {order: 2001, amount: 100.5 JPY}
  principal: Customer/7
  at: 2026-03-08
  expect: deny
  reasons: [INVALID_ARGUMENTS]

- name: Kuwaiti dinars have three decimals
  facts:
    - {node: Order/2001, props: {placed_at: "2026-03-01T10:00:00Z", delivered_on: 2026-03-03, total: 30.000 KWD}, source: erp}
    - {edge: placed_by, from: Order/2001, to: Customer/7, source: erp}
  action: refund.issue
  args: {order: 2001, amount: 1.234 KWD}
  principal: Customer/7
  at: 2026-03-08
  expect: allow

- name: 300 while the agents' limit is 500
  action: refund.issue
  args: {order: 1202, amount: 300.00 EUR}
  principal: Customer/12
  at: 2026-03-14
  expect: allow

- name: 300 on the same order, once the limit is 250
  action: refund.issue
  args: {order: 1202, amount: 300.00 EUR}
  principal: Customer/12
  at: 2026-03-15
  expect: review
  reasons: [refunds.limit#per-order]

- name: 300 in two halves
  after:
    - args: {order: 1202, amount: 150.00 EUR}
  action: refund.issue
  args: {order: 1202, amount: 150.00 EUR}
  principal: Customer/12
  at: 2026-03-15
  expect: review
  reasons: [refunds.limit#per-order]
