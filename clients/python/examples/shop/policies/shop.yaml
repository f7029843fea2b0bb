policy: shop.own-order
version: 1
restricts: [refund.issue, order.read, order.cancel]
rules:
  - id: own-order
    require: args.order.placed_by == principal
    because: This is another customer's order.
---
policy: shop.refunds
version: 1
permits: [refund.issue]
rules:
  - id: within-total
    floor: true
    require: prior(args.order, "refund.issue").sum(d, d.args.amount) + args.amount <= args.order.total
    because: Refunds would pass the ${args.order.total} paid.
    remedy: Offer store credit instead.
  - id: large
    require: args.amount <= money("100.00 EUR")
    else: review
    because: Agents may refund up to 100.00 EUR at a time.
---
policy: shop.reading
version: 1
permits: [order.read]
rules:
  - id: card
    obligations:
      redact: '["Order.card_number"]'
---
policy: shop.cancelling
version: 1
permits: [order.cancel]
rules:
  - id: agreed
    require: "false"
    else: confirm
    because: Cancel this order of ${args.order.total}?
