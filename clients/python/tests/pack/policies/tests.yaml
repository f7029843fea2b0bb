policy: tests.payouts
version: 1
permits: [payout.send]
rules:
  - id: audit
    obligations:
      audit: args.order.total
---
policy: tests.prices
version: 1
permits: [price.set]
rules:
  - id: rate
    require: args.rate <= decimal("0.1")
    because: The rate is too high.
---
policy: tests.receipts
version: 1
permits: [receipt.issue]
rules:
  - id: hide
    obligations:
      hide: "true"
