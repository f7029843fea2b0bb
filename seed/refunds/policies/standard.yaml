definitions: sale
let:
  # The customer, with their entitlements and contracts, as they were at the purchase.
  buyer: args.order.placed_by.at(args.order.placed_at)
  consumer: '!buyer.?business.orValue(false)'
  final_sale: args.order.?final_sale.orValue(false)
---
policy: refunds.standard
version: 1
valid_from: 2020-01-01
cites: Terms of sale, section 7
permits: [refund.issue]
clock: args.order.placed_at             # a sale keeps the terms that it was made under
use: [sale]
let:
  deadline: args.order.delivered_on.addDays(30)
rules:
  - id: window
    require: today <= deadline
    else: deny
    because: The return window closed on ${deadline}.
    remedy: Offer store credit instead.
  - id: final-sale
    require: '!final_sale'
    else: deny
    because: The order was a final sale.
---
policy: refunds.standard
version: 2
valid_from: 2026-06-01
cites: Terms of sale of June 2026, section 7
permits: [refund.issue]
clock: args.order.placed_at
use: [sale]
let:
  deadline: args.order.delivered_on.addDays(14)
rules:
  - id: window
    require: today <= deadline
    else: deny
    because: The return window closed on ${deadline}.
    remedy: Offer store credit instead.
  - id: final-sale
    require: '!final_sale'
    else: deny
    because: The order was a final sale.
