# An agent was allowed to refund 60 of order 1501's 100. What is left turns on what became of that.

- name: The 60 is completed and has arrived as the shop's own record, and now 40 more
  after:
    - args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
      outcome: {status: succeeded, record: r1}
    - facts:
        - {node: Refund/r1, props: {amount: 60.00 EUR}, source: erp}
        - {edge: refund_of, from: Refund/r1, to: Order/1501, source: erp}
  action: refund.issue
  args: {order: 1501, amount: 40.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: allow

- name: It counts once, but it counts, so not 50 more
  after:
    - args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
      outcome: {status: succeeded, record: r1}
    - facts:
        - {node: Refund/r1, props: {amount: 60.00 EUR}, source: erp}
        - {edge: refund_of, from: Refund/r1, to: Order/1501, source: erp}
  action: refund.issue
  args: {order: 1501, amount: 50.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: deny
  reasons: [refunds.cap#within-total]

- name: The 60 is completed, its record has not arrived, and now 50 more
  after:
    - args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
      outcome: {status: succeeded, record: r1}
  action: refund.issue
  args: {order: 1501, amount: 50.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: deny
  reasons: [refunds.cap#within-total]

- name: A record of 60 that the outcome does not name may be another refund
  after:
    - args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
      outcome: {status: succeeded, record: r2}
    - facts:
        - {node: Refund/r1, props: {amount: 60.00 EUR}, source: erp}
        - {edge: refund_of, from: Refund/r1, to: Order/1501, source: erp}
  action: refund.issue
  args: {order: 1501, amount: 40.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: deny
  reasons: [refunds.cap#within-total]

- name: The 60 failed, and now all 100
  after:
    - args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
      outcome: failed
  action: refund.issue
  args: {order: 1501, amount: 100.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: allow

- name: The 60 was completed and then undone, and now all 100
  after:
    - args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
      outcome: [succeeded, undone]
  action: refund.issue
  args: {order: 1501, amount: 100.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: allow

- name: The 60 is completed, but the running total is undated, and now 60 more
  after:
    - args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
      outcome: succeeded
    - facts:
        - {node: Order/1501, props: {refunded: 0.00 EUR}, source: erp}
  action: refund.issue
  args: {order: 1501, amount: 60.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: deny
  reasons: [refunds.cap#within-total]

- name: The total was cut before the shop booked the 60 a day late, and now 60 more
  after:
    - args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
      outcome: succeeded
    - facts:
        - {node: Order/1501, props: {refunded: 0.00 EUR}, as_of: 2025-07-02T06:00:00Z, source: erp}
  action: refund.issue
  args: {order: 1501, amount: 60.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: deny
  reasons: [refunds.cap#within-total]

- name: A total of 60 from a second under three days later may be another refund
  after:
    - args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
      outcome: succeeded
    - facts:
        - {node: Order/1501, props: {refunded: 60.00 EUR}, as_of: 2025-07-04T14:59:59Z, source: erp}
  action: refund.issue
  args: {order: 1501, amount: 40.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: deny
  reasons: [refunds.cap#within-total]

- name: A total of 60 from three days later has the agent's 60 in it, and now 40 more
  after:
    - args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
      outcome: succeeded
    - facts:
        - {node: Order/1501, props: {refunded: 60.00 EUR}, as_of: 2025-07-04T15:00:00Z, source: erp}
  action: refund.issue
  args: {order: 1501, amount: 40.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: allow

- name: A total from well after has a person's 30 too, and now 20 more
  after:
    - args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
      outcome: succeeded
    - facts:
        - {node: Order/1501, props: {refunded: 90.00 EUR}, as_of: 2025-07-09, source: erp}
  action: refund.issue
  args: {order: 1501, amount: 20.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: deny
  reasons: [refunds.cap#within-total]

- name: The three days run from the completion, not from the ALLOW
  after:
    - args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
      outcome: {status: succeeded, at: 2025-07-08}
    - facts:
        - {node: Order/1501, props: {refunded: 60.00 EUR}, as_of: 2025-07-09, source: erp}
  action: refund.issue
  args: {order: 1501, amount: 40.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: deny
  reasons: [refunds.cap#within-total]

- name: No total takes in an ALLOW that was never reported done
  after:
    - args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
    - facts:
        - {node: Order/1501, props: {refunded: 60.00 EUR}, as_of: 2025-07-09, source: erp}
  action: refund.issue
  args: {order: 1501, amount: 40.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: deny
  reasons: [refunds.cap#within-total]

- name: An older total has a person's 30, only the agent's 60 is a record, and now 40 more
  facts:
    - {node: Order/1501, props: {refunded: 30.00 EUR}, as_of: 2025-06-30, source: erp}
  after:
    - args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
      outcome: {status: succeeded, record: r1}
    - facts:
        - {node: Refund/r1, props: {amount: 60.00 EUR}, source: erp}
        - {edge: refund_of, from: Refund/r1, to: Order/1501, source: erp}
  action: refund.issue
  args: {order: 1501, amount: 40.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: deny
  reasons: [refunds.cap#within-total]

- name: The report comes late, and a total from three days after it has the 60
  after:
    - name: first
      args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
    - as_of: 2025-07-02T06:00:00Z
      facts:
        - {node: Order/1501, props: {refunded: 0.00 EUR}, source: erp}
    - {outcome_of: first, status: succeeded, record: r1, at: 2025-07-02T09:00:00Z}
    - as_of: 2025-07-05T10:00:00Z
      facts:
        - {node: Order/1501, props: {refunded: 60.00 EUR}, source: erp}
  action: refund.issue
  args: {order: 1501, amount: 40.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: allow

- name: Nobody reported the 60, but the shop's record names its decision, and now 40 more
  after:
    - name: first
      args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
    - facts:
        - {node: Refund/r1, props: {amount: 60.00 EUR}, decision: first, source: erp}
        - {edge: refund_of, from: Refund/r1, to: Order/1501, source: erp}
  action: refund.issue
  args: {order: 1501, amount: 40.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: allow

- name: A record whose id is that of the order does not show that the total has the 60
  after:
    - args: {order: 1501, amount: 60.00 EUR}
      at: 2025-07-01T15:00:00Z
      outcome: {status: succeeded, record: 1501}
    - facts:
        - {node: Order/1501, props: {refunded: 30.00 EUR}, source: erp}
  action: refund.issue
  args: {order: 1501, amount: 40.00 EUR}
  principal: Customer/15
  at: 2025-07-10
  expect: deny
  reasons: [refunds.cap#within-total]
