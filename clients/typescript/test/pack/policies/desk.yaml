policy: desk
version: 1
valid_from: always
permits: [note.add, door.open]
rules:
  - id: any
    require: "true"
---
policy: fees
version: 1
valid_from: always
permits: [fee.charge]
rules:
  - id: ceiling
    obligations:
      ceiling: args.order.total.amount
  - id: large
    when: args.order.total > money("5000 EUR")
    obligations:
      countersign: "true"
---
policy: receipts
version: 1
valid_from: always
permits: [receipt.issue]
rules:
  - id: hide
    obligations:
      hide: "true"
