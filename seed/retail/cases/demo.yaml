- name: An exchange for another variant
  action: exchange_delivered_order_items
  args: {order_id: D-1, item_ids: [kettle-steel], new_item_ids: [kettle-glass], payment_method_id: ines-visa}
  principal: User/ines
  expect: allow

- name: An exchange for another product
  action: exchange_delivered_order_items
  args: {order_id: D-1, item_ids: [kettle-steel], new_item_ids: [mug-red], payment_method_id: ines-visa}
  principal: User/ines
  expect: deny
  reasons: [retail.swap#same-product]
