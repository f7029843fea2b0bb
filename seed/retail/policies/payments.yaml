definitions: payment
let:
  method: args.payment_method_id
  balance: method.?balance.orValue(decimal(0))
---
policy: retail.payment-method
version: 1
restricts:
  - modify_pending_order_payment
  - modify_pending_order_items
  - exchange_delivered_order_items
  - return_delivered_order_items
use: [payment]
rules:
  - id: own-method
    cites: R4; Retail agent policy, opening section, and User
    require: method.held_by == principal
    else: deny
    because: ${method.id} is not one of this customer's payment methods.
    remedy: Ask the customer to choose a method from their own profile.
---
policy: retail.change-payment
version: 1
permits: [modify_pending_order_payment]
use: [payment]
rules:
  - id: another-method
    cites: R5; Modify payment
    require: method != args.order_id.paid_with
    else: deny
    because: The order is already paid with ${method.id}.
    remedy: Name a different method, or leave the payment as it is.
  - id: gift-card-covers
    cites: R6; Modify payment
    when: method.kind == "gift_card"
    require: balance >= args.order_id.total
    else: deny
    because: The gift card holds less than the order's total of ${args.order_id.total}.
    remedy: Ask for another payment method.
