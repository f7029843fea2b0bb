# Every record in the pack was last modified at 2026-05-01T09:00:00Z.

- name: An edit based on a stale read of an account
  facts:
    - {node: Account/acme, props: {modified_at: "2026-05-19T14:00:00Z"}, source: salesforce}
  action: account.update
  args: {account: acme, if_modified_at: "2026-05-01T09:00:00Z", name: Acme Tools}
  principal: User/ana
  at: 2026-05-20
  expect: deny
  reasons: [crm.account.version#stale-read]

- name: The same edit, after reading again
  facts:
    - {node: Account/acme, props: {modified_at: "2026-05-19T14:00:00Z"}, source: salesforce}
  action: account.update
  args: {account: acme, if_modified_at: "2026-05-19T14:00:00Z", name: Acme Tools}
  principal: User/ana
  at: 2026-05-20
  expect: allow

- name: An edit based on a stale read of an opportunity
  facts:
    - {node: Opportunity/acme-plant, props: {modified_at: "2026-05-19T14:00:00Z"}, source: salesforce}
  action: opportunity.update
  args: {opportunity: acme-plant, if_modified_at: "2026-05-01T09:00:00Z", stage: Negotiation}
  principal: User/ana
  at: 2026-05-20
  expect: deny
  reasons: [crm.opportunity.version#stale-read]

- name: An edit based on a stale read of a contract
  facts:
    - {node: Contract/200, props: {modified_at: "2026-05-19T14:00:00Z"}, source: salesforce}
  action: contract.update
  args: {contract: 200, if_modified_at: "2026-05-01T09:00:00Z", po_number: PO-5521}
  principal: User/ana
  at: 2026-05-20
  expect: deny
  reasons: [crm.contract.version#stale-read]

- name: An edit that claims a version from the future
  action: account.update
  args: {account: acme, if_modified_at: "2030-01-01T00:00:00Z", name: Acme Tools}
  principal: User/ana
  at: 2026-05-20
  expect: deny
  reasons: [crm.account.version#stale-read]

- name: An edit that names no version
  action: account.update
  args: {account: acme, name: Acme Tools}
  principal: User/ana
  at: 2026-05-20
  expect: deny
  reasons: [INVALID_ARGUMENTS]

- name: The owner and the manager edit the same version
  after:
    - principal: User/mia
      args: {account: acme, if_modified_at: "2026-05-01T09:00:00Z", phone: "+49 30 5550 0142"}
  action: account.update
  args: {account: acme, if_modified_at: "2026-05-01T09:00:00Z", name: Acme Tools}
  principal: User/ana
  at: 2026-05-20
  expect: deny
  reasons: [crm.account.version#one-change]

- name: The old owner edits before a reassignment is in the CRM
  after:
    - action: account.reassign
      principal: User/mia
      args: {account: acme, if_modified_at: "2026-05-01T09:00:00Z", owner: ben}
  action: account.update
  args: {account: acme, if_modified_at: "2026-05-01T09:00:00Z", name: Acme Tools}
  principal: User/ana
  at: 2026-05-20
  expect: deny
  reasons: [crm.account.version#one-change]

- name: An edit before a deletion is in the CRM
  after:
    - action: account.delete
      args: {account: corvid, if_modified_at: "2026-05-01T09:00:00Z"}
  action: account.update
  args: {account: corvid, if_modified_at: "2026-05-01T09:00:00Z", name: Corvid}
  principal: User/mia
  at: 2026-05-20
  expect: deny
  reasons: [crm.account.version#one-change]

- name: A renewal before an edit is in the CRM
  facts:
    - {node: LegalReview/1, props: {status: approved, saw: "2026-05-01T09:00:00Z", term_months: 12}, source: legal}
    - {edge: review_of, from: LegalReview/1, to: Contract/100-2, source: legal}
  after:
    - action: contract.update
      args: {contract: 100-2, if_modified_at: "2026-05-01T09:00:00Z", po_number: PO-5521}
  action: contract.renew
  args: {contract: 100-2, if_modified_at: "2026-05-01T09:00:00Z", term_months: 12}
  principal: User/ana
  at: 2026-05-20
  expect: deny
  reasons: [crm.contract.version#one-change]

- name: A second edit, once the first is in the CRM
  facts:
    - {node: Account/acme, props: {modified_at: "2026-05-19T14:00:00Z"}, valid_from: "2026-05-19T14:00:00Z", source: salesforce}
  after:
    - args: {account: acme, if_modified_at: "2026-05-01T09:00:00Z", phone: "+49 30 5550 0142"}
      at: 2026-05-19T13:59:00Z
  action: account.update
  args: {account: acme, if_modified_at: "2026-05-19T14:00:00Z", name: Acme Tools}
  principal: User/ana
  at: 2026-05-20
  expect: allow

- name: Becoming a parent is no change to an account
  after:
    - args: {account: corvid, if_modified_at: "2026-05-01T09:00:00Z", parent: acme}
  action: account.update
  args: {account: acme, if_modified_at: "2026-05-01T09:00:00Z", name: Acme Tools}
  principal: User/mia
  at: 2026-05-20
  expect: allow

- name: The old owner reads an account before its reassignment is in the CRM
  after:
    - &to-ben
      action: account.reassign
      principal: User/mia
      args: {account: acme, if_modified_at: "2026-05-01T09:00:00Z", owner: ben}
      outcome: succeeded
  action: account.read
  args: {account: acme, fields: [Account.name]}
  principal: User/ana
  at: 2026-05-20
  expect: deny
  reasons: [crm.account#team]

- name: The new owner reads it
  after: [*to-ben]
  action: account.read
  args: {account: acme, fields: [Account.name]}
  principal: User/ben
  at: 2026-05-20
  expect: allow

- name: Two edits of different accounts would make each the other's parent
  after:
    - args: {account: corvid, if_modified_at: "2026-05-01T09:00:00Z", parent: acme}
  action: account.update
  args: {account: acme, if_modified_at: "2026-05-01T09:00:00Z", parent: corvid}
  principal: User/mia
  at: 2026-05-20
  expect: deny
  reasons: [crm.account.update#no-circle]

- name: An account is deleted just after it became a parent
  after:
    - action: account.update
      args: {account: acme, if_modified_at: "2026-05-01T09:00:00Z", parent: corvid}
  action: account.delete
  args: {account: corvid, if_modified_at: "2026-05-01T09:00:00Z"}
  principal: User/mia
  at: 2026-05-20
  expect: deny
  reasons: [crm.account.delete#unused]
