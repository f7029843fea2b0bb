# What holds for every request about an order, whatever is asked.
policy: retail.orders
version: 1
restricts:
  - cancel_pending_order
  - modify_pending_order_address
  - modify_pending_order_payment
  - modify_pending_order_items
  - exchange_delivered_order_items
  - return_delivered_order_items
rules:
  - id: own-order
    cites: R1; Retail agent policy, opening section
    require: args.order_id.placed_by == principal
    else: deny
    because: Order ${args.order_id.id} belongs to another customer.
    remedy: Act only on the orders of the customer in this conversation.
---
# The shop's records may lag behind its agents, so earlier decisions count as well as the status.
policy: retail.pending
version: 1
restricts:
  - cancel_pending_order
  - modify_pending_order_address
  - modify_pending_order_payment
  - modify_pending_order_items
rules:
  - id: status
    cites: R2; Cancel pending order, Modify pending order
    require: args.order_id.status == "pending"
    else: deny
    because: The order is ${args.order_id.status}, and only a pending one can be cancelled or modified.
    remedy: Once an order is delivered, its items can be returned or exchanged.
  - id: not-cancelled
    cites: R2; Cancel pending order
    require: prior(args.order_id, "cancel_pending_order").size() == 0
    else: deny
    because: The order has already been cancelled.
  - id: items-not-modified
    cites: R2; Modify items
    require: prior(args.order_id, "modify_pending_order_items").size() == 0
    else: deny
    because: The order's items were already modified, which closes it to further changes and to cancelling.
---
policy: retail.delivered
version: 1
restricts: [exchange_delivered_order_items, return_delivered_order_items]
rules:
  - id: status
    cites: R2; Return delivered order, Exchange delivered order
    require: args.order_id.status == "delivered"
    else: deny
    because: The order is ${args.order_id.status}, and only a delivered one can be returned or exchanged.
    remedy: While an order is pending, it can be modified or cancelled instead.
  - id: not-exchanged
    cites: R2; Generic action rules, Exchange delivered order
    require: prior(args.order_id, "exchange_delivered_order_items").size() == 0
    else: deny
    because: An exchange was already requested on this order, and an order gets one return or exchange.
  - id: not-returned
    cites: R2; Return delivered order
    require: prior(args.order_id, "return_delivered_order_items").size() == 0
    else: deny
    because: A return was already requested on this order, and an order gets one return or exchange.
---
policy: retail.cancel
version: 1
permits: [cancel_pending_order]
rules:
  - id: reason
    cites: R3; Cancel pending order
    require: args.reason in ["no longer needed", "ordered by mistake"]
    else: deny
    because: The shop does not cancel for this reason.
    remedy: Ask whether the order is "no longer needed" or was "ordered by mistake", and give those exact words.
