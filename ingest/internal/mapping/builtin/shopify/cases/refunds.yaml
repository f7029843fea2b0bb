- name: What is left of an order
  facts: &order
    - node: Order/1
      props: {total: 100.00 USD, outstanding: 0.00 USD, refunded: 30.00 USD, financial_status: partially_refunded}
      source: shopify
  action: refund.issue
  args: {order: 1, amount: 70.00 USD}
  expect: allow
- name: All of an order that the shop refunded in part
  facts: *order
  action: refund.issue
  args: {order: 1, amount: 100.00 USD}
  expect: deny
  reasons: [refunds#within-total]
- name: The part of an order that was never paid
  facts:
    - node: Order/1
      props: {total: 100.00 USD, outstanding: 40.00 USD, refunded: 30.00 USD, financial_status: partially_refunded}
      source: shopify
  action: refund.issue
  args: {order: 1, amount: 40.00 USD}
  expect: deny
  reasons: [refunds#within-total]
- name: An order that was deleted
  facts:
    - node: Order/1
      props: {total: 100.00 USD, outstanding: 0.00 USD, refunded: 0.00 USD, financial_status: paid}
      source: shopify
    - {edge: numbered, from: Order/1, to: OrderNumber/55, source: shopify}
    - {node: OrderNumber/55, props: {deleted: true}, source: shopify}
  action: refund.issue
  args: {order: 1, amount: 1.00 USD}
  expect: deny
  reasons: [refunds#not-deleted]
- name: An agent's refund counts before an export shows it
  facts: *order
  after:
    - args: {order: 1, amount: 40.00 USD}
  action: refund.issue
  args: {order: 1, amount: 30.01 USD}
  expect: deny
  reasons: [refunds#within-total]
- name: It counts once when a later export does
  facts: *order
  after:
    - {args: {order: 1, amount: 40.00 USD}, at: 2026-03-02T10:00:00Z}
    - as_of: 2026-03-03T06:00:00Z
      facts:
        - {node: Order/1, props: {refunded: 70.00 USD}, source: shopify}
  action: refund.issue
  args: {order: 1, amount: 30.00 USD}
  at: 2026-03-03T09:00:00Z
  expect: allow
