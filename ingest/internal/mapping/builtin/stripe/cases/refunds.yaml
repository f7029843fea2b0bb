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
- name: An agent's refund counts before Stripe shows it
  facts: *charge
  after:
    - args: {charge: ch_1, amount: 40.00 USD}
  action: refund.issue
  args: {charge: ch_1, amount: 30.01 USD}
  expect: deny
  reasons: [refunds#within-amount]
- name: It counts once when Stripe lists it
  facts: *charge
  after:
    - args: {charge: ch_1, amount: 40.00 USD}
      at: 2026-03-02T10:00:00Z
      outcome: {status: succeeded, record: re_1}
    - as_of: 2026-03-02T10:00:01Z
      facts:
        - {node: Charge/ch_1, props: {refunded: 70.00 USD}, source: stripe}
        - {node: Refund/re_1, props: {amount: 40.00 USD, status: succeeded, created_at: 2026-03-02T10:00:01Z}, source: stripe}
        - {edge: charge, from: Refund/re_1, to: Charge/ch_1, source: stripe}
  action: refund.issue
  args: {charge: ch_1, amount: 30.00 USD}
  at: 2026-03-02T10:01:00Z
  expect: allow
