- name: What is left of a payment
  facts: &charge
    - node: Charge/ch_1
      props: {amount: 100.00 USD, refunded: 30.00 USD, status: succeeded, captured: true, captured_amount: 100.00 USD, disputed: false}
      source: stripe
  action: refund.issue
  args: {charge: ch_1, amount: 70.00 USD}
  expect: allow
- name: All of a payment that was refunded in part
  facts: *charge
  action: refund.issue
  args: {charge: ch_1, amount: 100.00 USD}
  expect: deny
  reasons: [refunds#within-amount]
- name: A refund that the charge's own total does not show yet
  facts:
    - node: Charge/ch_1
      props: {amount: 100.00 USD, refunded: 0.00 USD, status: succeeded, captured: true, captured_amount: 100.00 USD, disputed: false}
      source: stripe
    - {node: Refund/re_1, props: {amount: 70.00 USD, status: succeeded}, source: stripe}
    - {edge: charge, from: Refund/re_1, to: Charge/ch_1, source: stripe}
  action: refund.issue
  args: {charge: ch_1, amount: 100.00 USD}
  expect: deny
  reasons: [refunds#within-amount]
