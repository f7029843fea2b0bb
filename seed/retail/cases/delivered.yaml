# The order has one steel kettle at 40.00, and two blue mugs bought at 10.00 that now cost 12.00.

- name: Return both mugs
  action: return_delivered_order_items
  args: {order_id: D-1, item_ids: [mug-blue, mug-blue], payment_method_id: ines-visa}
  principal: User/ines
  expect: allow

- name: Return three mugs
  action: return_delivered_order_items
  args: {order_id: D-1, item_ids: [mug-blue, mug-blue, mug-blue], payment_method_id: ines-visa}
  principal: User/ines
  expect: deny
  reasons: [retail.listed-items#in-order]

- name: Return what was not bought
  action: return_delivered_order_items
  args: {order_id: D-1, item_ids: [mug-red], payment_method_id: ines-visa}
  principal: User/ines
  expect: deny
  reasons: [retail.listed-items#in-order]

- name: Return nothing
  action: return_delivered_order_items
  args: {order_id: D-1, item_ids: [], payment_method_id: ines-visa}
  principal: User/ines
  expect: deny
  reasons: [retail.listed-items#at-least-one]

- name: Return to a gift card
  action: return_delivered_order_items
  args: {order_id: D-1, item_ids: [mug-blue], payment_method_id: ines-gift-small}
  principal: User/ines
  expect: allow

- name: Return to another method
  action: return_delivered_order_items
  args: {order_id: D-1, item_ids: [mug-blue], payment_method_id: ines-paypal}
  principal: User/ines
  expect: deny
  reasons: [retail.return#refund-method]

- name: Return to another customer's gift card
  action: return_delivered_order_items
  args: {order_id: D-1, item_ids: [mug-blue], payment_method_id: tomas-gift}
  principal: User/ines
  expect: deny
  reasons: [retail.payment-method#own-method]

- name: Return from a pending order
  action: return_delivered_order_items
  args: {order_id: P-1, item_ids: [mug-blue], payment_method_id: ines-visa}
  principal: User/ines
  expect: deny
  reasons: [retail.delivered#status]

- name: Return twice
  after:
    - action: return_delivered_order_items
      args: {order_id: D-1, item_ids: [kettle-steel], payment_method_id: ines-visa}
  action: return_delivered_order_items
  args: {order_id: D-1, item_ids: [mug-blue], payment_method_id: ines-visa}
  principal: User/ines
  expect: deny
  reasons: [retail.delivered#status]

- name: Exchange twice
  after:
    - action: exchange_delivered_order_items
      args: {order_id: D-1, item_ids: [mug-blue], new_item_ids: [mug-red], payment_method_id: ines-visa}
  action: exchange_delivered_order_items
  args: {order_id: D-1, item_ids: [kettle-steel], new_item_ids: [kettle-glass], payment_method_id: ines-visa}
  principal: User/ines
  expect: deny
  reasons: [retail.delivered#status]

- name: Exchange with a new item too few
  action: exchange_delivered_order_items
  args: {order_id: D-1, item_ids: [mug-blue, mug-blue], new_item_ids: [mug-red], payment_method_id: ines-visa}
  principal: User/ines
  expect: deny
  reasons: [retail.swap#paired]

- name: Exchange with a new item too many
  action: exchange_delivered_order_items
  args: {order_id: D-1, item_ids: [mug-blue], new_item_ids: [mug-red, mug-red], payment_method_id: ines-gift-small}
  principal: User/ines
  expect: deny
  reasons: [retail.swap#paired]

- name: Exchange with the lists in different orders
  action: exchange_delivered_order_items
  args:
    order_id: D-1
    item_ids: [mug-blue, kettle-steel]
    new_item_ids: [kettle-glass, mug-red]
    payment_method_id: ines-visa
  principal: User/ines
  expect: deny
  reasons: [retail.swap#same-product]

- name: Exchange an item for itself
  action: exchange_delivered_order_items
  args: {order_id: D-1, item_ids: [mug-blue], new_item_ids: [mug-blue], payment_method_id: ines-visa}
  principal: User/ines
  expect: deny
  reasons: [retail.swap#another-variant]

- name: Exchange for what is sold out
  action: exchange_delivered_order_items
  args: {order_id: D-1, item_ids: [kettle-steel], new_item_ids: [kettle-enamel], payment_method_id: ines-visa}
  principal: User/ines
  expect: deny
  reasons: [retail.swap#available]

- name: A gift card holds exactly the difference
  action: exchange_delivered_order_items
  args: {order_id: D-1, item_ids: [kettle-steel], new_item_ids: [kettle-glass], payment_method_id: ines-gift-small}
  principal: User/ines
  expect: allow

- name: A gift card is a cent short
  action: exchange_delivered_order_items
  args: {order_id: D-1, item_ids: [kettle-steel], new_item_ids: [kettle-copper], payment_method_id: ines-gift-small}
  principal: User/ines
  expect: deny
  reasons: [retail.swap#gift-card-covers]

- name: A cheaper mug makes up for the dearer kettle
  action: exchange_delivered_order_items
  args:
    order_id: D-1
    item_ids: [kettle-steel, mug-blue]
    new_item_ids: [kettle-copper, mug-red]
    payment_method_id: ines-gift-small
  principal: User/ines
  expect: allow

- name: The difference is from the price paid, not today's
  facts:
    - {node: Item/mug-red, props: {price: 23.00}, source: backend}
  action: exchange_delivered_order_items
  args: {order_id: D-1, item_ids: [mug-blue], new_item_ids: [mug-red], payment_method_id: ines-gift-small}
  principal: User/ines
  expect: deny
  reasons: [retail.swap#gift-card-covers]
