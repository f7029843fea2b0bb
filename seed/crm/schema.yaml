# Each source feeds only its own records, so no export of the CRM can grant a role or say "no legal hold".
# Once a live feed is connected, give it a "fresh_for", so that its silence is noticed sooner than in 30 days.
sources:
  salesforce:
    rank: 10
    lag: 15m
    feeds: [User, Account, Opportunity, Contract, owner, parent, opportunity_of, opportunity_owner, contract_of, contract_owner]
  hr:     {rank: 20, feeds: [User.active, reports_to]}
  access: {rank: 20, feeds: [Role, has_role, delegates_to]}
  legal:  {rank: 20, feeds: [LegalHold, LegalReview, preserves, review_of, supersedes]}
nodes:
  User:
    active: bool
  Role:                                         # an entitlement; a user's roles add up
    reads: &fields
      type: list<string>
      enum: [Account.name, Account.phone, Account.parent, Account.owner, Account.credit_limit, Account.bank_details,
             Opportunity.stage, Opportunity.close_date, Opportunity.amount, Opportunity.discount,
             Contract.start_date, Contract.end_date, Contract.po_number]
    exports: *fields
    writes: *fields
    may: {type: list<string>, enum: [renew, delete]}
    max_discount: decimal                       # percent off the list price
    daily_records: int                          # accounts read or exported in 24 hours
  Account:
    name: string
    modified_at: timestamp
  Opportunity:
    name: string
    stage: string
    list_price: decimal                         # from the price book; no action changes it
    amount: {type: decimal, optional: true}     # the quoted price
    discount: decimal                           # percent off the quoted price
    currency: {type: string, optional: true}
    close_date: date
    closed: bool
    won: bool
    modified_at: timestamp
  Contract:                                     # one version; an amendment is a Contract that supersedes it
    number: string
    status: string                              # Draft, In Approval Process, Activated, or an org's own
    start_date: {type: date, optional: true}
    end_date: {type: date, optional: true}      # the last day
    term_months: {type: int, optional: true}
    modified_at: timestamp
  LegalReview:
    status: {type: string, enum: [requested, approved, rejected]}
    saw: timestamp                              # the contract's modified_at when it was reviewed
    term_months: int                            # the longest renewal that it is for
  LegalHold:
    matter: string
edges:
  owner:             {from: Account, to: User, one: true, inverse: accounts}
  parent:            {from: Account, to: Account, one: true, optional: true, inverse: children}
  opportunity_of:    {from: Opportunity, to: Account, one: true, optional: true, inverse: opportunities}
  opportunity_owner: {from: Opportunity, to: User, one: true}
  contract_of:       {from: Contract, to: Account, one: true, inverse: contracts}
  contract_owner:    {from: Contract, to: User, one: true}
  reports_to:        {from: User, to: User, one: true, optional: true, inverse: reports}
  has_role:          {from: User, to: Role, inverse: members}
  delegates_to:      {from: User, to: User, inverse: stands_in_for}
  supersedes:        {from: Contract, to: Contract, one: true, optional: true, inverse: superseded_by}
  review_of:         {from: LegalReview, to: Contract, one: true, inverse: reviews}
  preserves:         {from: LegalHold, to: Account, inverse: legal_holds}
principal: User
staff: User                                     # so each reviewer is a known user, and approves nothing of their own
# if_modified_at is the record's modified_at as the agent read it.
# In an edit, an argument that is left out keeps its field, and a null clears it.
actions:
  account.read:                                 # with its opportunities and contracts
    effect: read
    args: {account: Account, fields: *fields}
  account.export:
    effect: irreversible
    args: {accounts: list<Account>, fields: *fields}
  account.update:
    effect: reversible
    args:
      account: Account
      if_modified_at: timestamp
      name: {type: string, optional: true}
      phone: {type: string, nullable: true, personal: true}
      parent: {type: Account, nullable: true}
      credit_limit: {type: money, optional: true}
    changes: [{when: has(args.parent), node: args.account, set: {parent: args.parent}}]
  account.reassign:
    effect: reversible
    args: {account: Account, if_modified_at: timestamp, owner: User}
    changes: [{node: args.account, set: {owner: args.owner}}]
  account.delete:
    effect: irreversible
    args: {account: Account, if_modified_at: timestamp}
  opportunity.update:
    effect: reversible
    args:
      opportunity: Opportunity
      if_modified_at: timestamp
      stage: {type: string, optional: true, enum: [Prospecting, Qualification, Proposal, Negotiation, Closed Won, Closed Lost]}
      close_date: {type: date, optional: true}
      amount: {type: decimal, nullable: true}
      discount: {type: decimal, optional: true}
  contract.update:
    effect: reversible
    args:
      contract: Contract
      if_modified_at: timestamp
      start_date: {type: date, nullable: true}
      end_date: {type: date, nullable: true}
      po_number: {type: string, nullable: true}
  contract.renew:
    effect: irreversible
    args: {contract: Contract, if_modified_at: timestamp, term_months: int}
