- name: Cancel what is no longer needed
  action: cancel_pending_order
  args: {order_id: P-1, reason: no longer needed}
  principal: User/ines
  expect: allow

- name: Cancel what was ordered by mistake
  action: cancel_pending_order
  args: {order_id: P-1, reason: ordered by mistake}
  principal: User/ines
  expect: allow

- name: Cancel for another reason
  action: cancel_pending_order
  args: {order_id: P-1, reason: found it cheaper}
  principal: User/ines
  expect: deny
  reasons: [retail.cancel#reason]

- name: Cancel another customer's order
  action: cancel_pending_order
  args: {order_id: P-1, reason: no longer needed}
  principal: User/tomas
  expect: deny
  reasons: [retail.orders#own-order]

- name: Cancel a delivered order
  action: cancel_pending_order
  args: {order_id: D-1, reason: no longer needed}
  principal: User/ines
  expect: deny
  reasons: [retail.pending#status]

- name: Cancel an order that does not exist
  action: cancel_pending_order
  args: {order_id: P-9, reason: no longer needed}
  principal: User/ines
  expect: deny
  reasons: [UNKNOWN_ENTITY]

- name: Cancel twice
  after:
    - action: cancel_pending_order
      args: {order_id: P-1, reason: no longer needed}
  action: cancel_pending_order
  args: {order_id: P-1, reason: no longer needed}
  principal: User/ines
  expect: deny
  reasons: [retail.pending#status]

- name: Cancel after the items were modified
  after:
    - action: modify_pending_order_items
      args: {order_id: P-1, item_ids: [mug-blue], new_item_ids: [mug-red], payment_method_id: ines-visa}
  action: cancel_pending_order
  args: {order_id: P-1, reason: no longer needed}
  principal: User/ines
  expect: deny
  reasons: [retail.pending#status]

- name: Cancel after the payment was changed
  after:
    - action: modify_pending_order_payment
      args: {order_id: P-1, payment_method_id: ines-paypal}
  action: cancel_pending_order
  args: {order_id: P-1, reason: no longer needed}
  principal: User/ines
  expect: allow

- name: Ship elsewhere
  action: modify_pending_order_address
  args: {order_id: P-1, address1: 4 Elm Row, address2: "", city: Salem, state: MA, country: USA, zip: 01970}
  principal: User/ines
  expect: allow

- name: Ship a processed order elsewhere
  facts:
    - {node: Order/P-1, props: {status: processed}, source: backend}
  action: modify_pending_order_address
  args: {order_id: P-1, address1: 4 Elm Row, address2: "", city: Salem, state: MA, country: USA, zip: 01970}
  principal: User/ines
  expect: deny
  reasons: [retail.pending#status]

- name: Pay with another method
  action: modify_pending_order_payment
  args: {order_id: P-1, payment_method_id: ines-paypal}
  principal: User/ines
  expect: allow

- name: Pay with the same method
  action: modify_pending_order_payment
  args: {order_id: P-1, payment_method_id: ines-visa}
  principal: User/ines
  expect: deny
  reasons: [retail.change-payment#another-method]

- name: Pay with another customer's method
  action: modify_pending_order_payment
  args: {order_id: P-1, payment_method_id: tomas-gift}
  principal: User/ines
  expect: deny
  reasons: [retail.payment-method#own-method]

- name: Pay with a gift card that holds exactly the total
  action: modify_pending_order_payment
  args: {order_id: P-1, payment_method_id: ines-gift-large}
  principal: User/ines
  expect: allow

- name: Pay with a gift card that holds less
  action: modify_pending_order_payment
  args: {order_id: P-1, payment_method_id: ines-gift-small}
  principal: User/ines
  expect: deny
  reasons: [retail.change-payment#gift-card-covers]

- name: Pay with a gift card that has no balance
  facts:
    - {node: PaymentMethod/ines-gift-large, props: {balance: null}, source: backend}
  action: modify_pending_order_payment
  args: {order_id: P-1, payment_method_id: ines-gift-large}
  principal: User/ines
  expect: deny
  reasons: [retail.change-payment#gift-card-covers]

- name: Modify an item
  action: modify_pending_order_items
  args: {order_id: P-1, item_ids: [mug-blue], new_item_ids: [mug-red], payment_method_id: ines-visa}
  principal: User/ines
  expect: allow

- name: Modify items twice
  after:
    - action: modify_pending_order_items
      args: {order_id: P-1, item_ids: [mug-blue], new_item_ids: [mug-red], payment_method_id: ines-visa}
  action: modify_pending_order_items
  args: {order_id: P-1, item_ids: [kettle-steel], new_item_ids: [kettle-glass], payment_method_id: ines-visa}
  principal: User/ines
  expect: deny
  reasons: [retail.pending#status]
