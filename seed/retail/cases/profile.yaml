- name: Change one's own address
  action: modify_user_address
  args: {user_id: ines, address1: 4 Elm Row, address2: "", city: Salem, state: MA, country: USA, zip: 01970}
  principal: User/ines
  expect: allow

- name: Change another customer's address
  action: modify_user_address
  args: {user_id: tomas, address1: 4 Elm Row, address2: "", city: Salem, state: MA, country: USA, zip: 01970}
  principal: User/ines
  expect: deny
  reasons: [retail.default-address#own-profile]
