- name: What is left of an order
  facts: &order
    - {node: Order/1, props: {status: paid, total: 100.00 EUR, refunded: 30.00 EUR}, source: database}
  action: refund.issue
  args: {order: 1, amount: 70.00 EUR}
  expect: allow
- name: A cent more
  facts: *order
  action: refund.issue
  args: {order: 1, amount: 70.01 EUR}
  expect: deny
  reasons: [refunds#within-total]
- name: A cancelled order
  facts:
    - {node: Order/1, props: {status: cancelled, total: 100.00 EUR, refunded: 0.00 EUR}, source: database}
  action: refund.issue
  args: {order: 1, amount: 1.00 EUR}
  expect: deny
  reasons: [refunds#paid]
