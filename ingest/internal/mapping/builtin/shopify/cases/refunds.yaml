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
