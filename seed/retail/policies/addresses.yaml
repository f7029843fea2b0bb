# It needs no rule of its own: retail.orders and retail.pending say when not.
policy: retail.shipping-address
version: 1
cites: Modify pending order
permits: [modify_pending_order_address]
---
policy: retail.default-address
version: 1
permits: [modify_user_address]
rules:
  - id: own-profile
    cites: R1; Retail agent policy, opening section
    require: args.user_id == principal
    else: deny
    because: This is another customer's profile.
    remedy: Change only the address of the customer in this conversation.
