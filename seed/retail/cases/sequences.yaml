# Ines has gift cards of 12.50 and 60.00. Her orders P-1 (pending) and D-1 (delivered) are of 60.00 each, paid by Visa.

- name: A gift card that took over a pending order has nothing left for an exchange
  after:
    - &pay-by-gift-card
      action: modify_pending_order_payment
      args: {order_id: P-1, payment_method_id: ines-gift-large}
  action: exchange_delivered_order_items
  args: &dearer-kettle {order_id: D-1, item_ids: [kettle-steel], new_item_ids: [kettle-glass], payment_method_id: ines-gift-large}
  principal: User/ines
  expect: deny
  reasons: [retail.swap#gift-card-covers]

- name: It has, if that change failed
  after:
    - {action: modify_pending_order_payment, args: {order_id: P-1, payment_method_id: ines-gift-large}, outcome: failed}
  action: exchange_delivered_order_items
  args: *dearer-kettle
  principal: User/ines
  expect: allow

- name: It has, once that order's cancellation is reported done
  after:
    - &paid-by-gift-card
      action: modify_pending_order_payment
      args: {order_id: P-1, payment_method_id: ines-gift-large}
      outcome: succeeded
    - {action: cancel_pending_order, args: {order_id: P-1, reason: no longer needed}, outcome: succeeded}
  action: exchange_delivered_order_items
  args: *dearer-kettle
  principal: User/ines
  expect: allow

- name: A refund that nobody reported pays for nothing
  after:
    - *paid-by-gift-card
    - {action: cancel_pending_order, args: {order_id: P-1, reason: no longer needed}}
  action: exchange_delivered_order_items
  args: *dearer-kettle
  principal: User/ines
  expect: deny
  reasons: [retail.swap#gift-card-covers]

- name: Until the change of payment is reported, nobody knows which card a cancellation refunds
  after: [*pay-by-gift-card]
  action: cancel_pending_order
  args: {order_id: P-1, reason: no longer needed}
  principal: User/ines
  expect: review
  reasons: [CHANGE_UNKNOWN]

- name: 12.50 does not pay for both an exchange and a change of items
  after:
    - action: exchange_delivered_order_items
      args: {order_id: D-1, item_ids: [kettle-steel], new_item_ids: [kettle-glass], payment_method_id: ines-gift-small}
  action: modify_pending_order_items
  args: {order_id: P-1, item_ids: [kettle-steel], new_item_ids: [kettle-glass], payment_method_id: ines-gift-small}
  principal: User/ines
  expect: deny
  reasons: [retail.swap#gift-card-covers]

- name: A charge counts once when the shop's export has it
  after:
    - {args: *dearer-kettle, action: exchange_delivered_order_items, at: 2026-03-01T10:00:00Z, outcome: succeeded}
    - as_of: 2026-03-01T11:30:00Z
      facts:
        - {node: PaymentMethod/ines-gift-large, props: {balance: 12.50}, source: backend}
  action: modify_pending_order_items
  args: {order_id: P-1, item_ids: [kettle-steel], new_item_ids: [kettle-glass], payment_method_id: ines-gift-large}
  principal: User/ines
  at: 2026-03-01T12:00:00Z
  expect: allow

- name: A cancelled order is not returned, though a late export has it delivered
  after:
    - {action: cancel_pending_order, args: {order_id: P-1, reason: no longer needed}, outcome: succeeded}
    - facts:
        - {node: Order/P-1, props: {status: delivered}, source: backend}
  action: return_delivered_order_items
  args: {order_id: P-1, item_ids: [mug-blue], payment_method_id: ines-visa}
  principal: User/ines
  expect: deny
  reasons: [retail.delivered#status]
