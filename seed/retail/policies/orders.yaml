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
policy: retail.pending
version: 2
valid_from: always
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
    because: The order's status is "${args.order_id.status}", and it must be "pending" for a cancellation or a change.
    remedy: Once an order is delivered, its items can be returned or exchanged.
---
policy: retail.delivered
version: 2
valid_from: always
restricts: [exchange_delivered_order_items, return_delivered_order_items]
rules:
  - id: status
    cites: R2; Return delivered order, Exchange delivered order
    require: args.order_id.status == "delivered"
    else: deny
    because: The order's status is "${args.order_id.status}", and it must be "delivered" for a return or an exchange.
    remedy: An order gets one return or exchange. While it is pending, it can be modified or cancelled instead.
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
