# Noor's lines are on Pocket, at 3.50 USD for each extra GB. Her tablet has had 1.5 GB in this period.

- name: The customer is told the price
  action: refuel_data
  args: {line: noor-phone, gb: 1.5}
  principal: Customer/noor
  expect: review
  reasons: [telecom.refuel#price]
  asks: Add 1.5 GB to 202-555-0141 for 5.25 USD?

- name: Refuelling at a confirmed price
  after:
    - {action: refuel_data, args: {line: noor-phone, gb: 1.5}, expect: review, confirmed: true}
  action: refuel_data
  args: {line: noor-phone, gb: 1.5}
  principal: Customer/noor
  with_approval: true
  expect: allow

- name: A yes is not for another amount
  after:
    - {action: refuel_data, args: {line: noor-phone, gb: 1.5}, expect: review, confirmed: true}
  action: refuel_data
  args: {line: noor-phone, gb: 2}
  principal: Customer/noor
  with_approval: true
  expect: review
  reasons: [APPROVAL_VOID]

- name: A new price voids it
  after:
    - {action: refuel_data, args: {line: noor-phone, gb: 1.5}, expect: review, confirmed: true}
    - facts: [{node: Plan/pocket, props: {price_per_gb: 4.00 USD}, source: backend}]
  action: refuel_data
  args: {line: noor-phone, gb: 1.5}
  principal: Customer/noor
  with_approval: true
  expect: review
  reasons: [APPROVAL_VOID]

- name: No reviewer can say yes for the customer
  after:
    - {args: {line: noor-phone, gb: 1.5}, expect: review, approved_by: anyone, review: open}
  action: refuel_data
  args: {line: noor-phone, gb: 1.5}
  principal: Customer/noor
  with_approval: true
  expect: review
  reasons: [telecom.refuel#price]

- name: No data
  action: refuel_data
  args: {line: noor-phone, gb: 0}
  principal: Customer/noor
  expect: deny
  reasons: [telecom.refuel#some-data]

- name: So little data that its price would round to nothing
  action: refuel_data
  args: {line: noor-phone, gb: 0.001}
  principal: Customer/noor
  expect: deny
  reasons: [telecom.refuel#some-data]

- name: More than 2 GB
  action: refuel_data
  args: {line: noor-phone, gb: 2.1}
  principal: Customer/noor
  expect: deny
  reasons: [telecom.refuel#limit]

- name: What is left of the 2 GB
  action: refuel_data
  args: {line: noor-tablet, gb: 0.5}
  principal: Customer/noor
  expect: review
  reasons: [telecom.refuel#price]

- name: Two refuellings share the limit, reported or not
  after:
    - {action: refuel_data, args: {line: noor-phone, gb: 1.5}, expect: review, confirmed: true}
    - {args: {line: noor-phone, gb: 1.5}, with_approval: true}
  action: refuel_data
  args: {line: noor-phone, gb: 1}
  principal: Customer/noor
  expect: deny
  reasons: [telecom.refuel#limit]

- name: The customer is told a plan's price
  action: change_plan
  args: {line: noor-phone, plan: roomy}
  principal: Customer/noor
  expect: review
  reasons: [telecom.plan#price]
  asks: Move 202-555-0141 to Roomy, at 42.00 USD a month?

- name: A change of plan at a confirmed price
  after:
    - {action: change_plan, args: {line: noor-phone, plan: roomy}, expect: review, confirmed: true}
  action: change_plan
  args: {line: noor-phone, plan: roomy}
  principal: Customer/noor
  with_approval: true
  expect: allow

- name: A change to the same plan
  action: change_plan
  args: {line: noor-phone, plan: pocket}
  principal: Customer/noor
  expect: deny
  reasons: [telecom.plan#another-plan]

- name: After it, data costs the new plan's price
  after:
    - {action: change_plan, args: {line: noor-phone, plan: roomy}, expect: review, confirmed: true}
    - {action: change_plan, args: {line: noor-phone, plan: roomy}, with_approval: true, outcome: succeeded}
  action: refuel_data
  args: {line: noor-phone, gb: 2}
  principal: Customer/noor
  expect: review
  asks: Add 2 GB to 202-555-0141 for 2.50 USD?

- name: Until it is reported, there is no price to confirm
  after:
    - {action: change_plan, args: {line: noor-phone, plan: roomy}, expect: review, confirmed: true}
    - {action: change_plan, args: {line: noor-phone, plan: roomy}, with_approval: true}
  action: refuel_data
  args: {line: noor-phone, gb: 2}
  principal: Customer/noor
  expect: review
  review: needs-facts
