definitions: items
let:
  ordered: args.order_id.lines.map(l, l.item)
  in_order: multisets.contains(ordered, args.item_ids)
---
policy: retail.listed-items
version: 1
restricts: [modify_pending_order_items, exchange_delivered_order_items, return_delivered_order_items]
use: [items]
rules:
  - id: at-least-one
    cites: R7; Modify items, Return delivered order, Exchange delivered order
    require: args.item_ids.size() > 0
    else: deny
    because: No item is listed.
    remedy: Ask which items the customer means, and list them all in one call.
  - id: in-order
    cites: R7; Modify items, Return delivered order, Exchange delivered order
    require: in_order
    else: deny
    because: An item is not in the order, or is listed more often than it was bought.
    remedy: Read the order again, and list an item once for each unit.
---
policy: retail.return
version: 1
permits: [return_delivered_order_items]
use: [payment]
rules:
  - id: refund-method
    cites: R8; Return delivered order
    require: method == args.order_id.paid_with || method.kind == "gift_card"
    else: deny
    because: ${method.id} did not pay for this order, and is not a gift card.
    remedy: Refund to the method that paid for the order, or to one of the customer's gift cards.
---
# Modifying and exchanging are the same swap of variants, before and after delivery.
policy: retail.swap
version: 1
permits: [modify_pending_order_items, exchange_delivered_order_items]
use: [items, payment]
let:
  paired: args.item_ids.size() == args.new_item_ids.size()
  sold_out: args.new_item_ids.filter(item, !item.available)
  # The old items count at what the customer paid, which may not be today's price.
  paid: args.order_id.lines.pick(l, l.item, args.item_ids).sum(l, l.price)
  difference: args.new_item_ids.sum(item, item.price) - paid
rules:
  - id: paired
    cites: R9; Modify items, Exchange delivered order
    require: paired
    else: deny
    because: The lists of old and new items differ in length, ${args.item_ids.size()} against ${args.new_item_ids.size()}.
    remedy: List one new item for each old one, in the same order.
  - id: same-product
    cites: R9; Modify items, Exchange delivered order
    when: paired
    require: args.item_ids.all(i, old, args.new_item_ids[i].variant_of == old.variant_of)
    else: deny
    because: A new item is a different product from the one that it replaces.
    remedy: Choose a variant of the same product, and keep both lists in the same order.
  - id: another-variant
    cites: R9; Modify items, Exchange delivered order
    when: paired
    require: args.item_ids.all(i, old, args.new_item_ids[i] != old)
    else: deny
    because: An item would be replaced by itself.
    remedy: Choose a variant with other options, or leave that item out.
  - id: available
    cites: R9; Modify items, Exchange delivered order
    require: sold_out.size() == 0
    else: deny
    because: The shop has no stock of ${sold_out.map(item, item.id).join(", ")}.
    remedy: Offer a variant that is available.
  - id: gift-card-covers
    cites: R10; Modify items, Exchange delivered order
    when: method.kind == "gift_card" && paired && in_order
    require: balance >= difference
    else: deny
    because: The gift card holds less than the price difference of ${difference}.
    remedy: Ask for another payment method.
