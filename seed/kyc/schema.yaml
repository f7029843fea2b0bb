sources:                                # who may assert what; the higher rank wins
  # Once a live feed is connected, give it a "fresh_for", so that its silence is noticed sooner than in 30 days.
  registry:    {rank: 20, feeds: [Party, owns, votes, controls, manages]}
  declaration: {rank: 10, feeds: [owns]}                      # the customer's own word
  bank:        {rank: 15, feeds: [Branch, Party, controls]}
  screening:   {rank: 15, feeds: [Party.screened_at, matches, resembles]}
  # A listing is on the list of the source that gave it.
  ofac: {feeds: [Listing, SanctionsList]}
  eu:   {feeds: [Listing, SanctionsList]}
  uk:   {feeds: [Listing, SanctionsList]}
nodes:
  Branch:
    jurisdiction: {type: string, enum: [US, EU, UK]}          # whose test of a beneficial owner it uses
    lists: {type: list<string>, enum: [ofac, eu, uk]}         # the sanctions that bind it
  Party:
    name: {type: string, personal: true}
    kind: {type: string, enum: [person, entity, arrangement]}
    verified: bool                      # the bank has verified its identity
    screened_at: timestamp              # when it was last screened against every list
  Listing:
    name: {type: string, personal: true}
    kind: string
  SanctionsList:                        # its id is that of its source
    published_at: timestamp             # of the latest edition
    checked_at: timestamp               # when its feed last looked for a newer one
edges:
  owns:
    from: Party
    to: Party
    inverse: owners
    merge: rank                         # once the registry has listed a company's holders, a declared one loses
    props: &shares                      # in percent; a band includes both of its ends
      share:     {type: decimal, optional: true}
      share_min: {type: decimal, optional: true}
      share_max: {type: decimal, optional: true}
  votes:     {from: Party, to: Party, inverse: voters, props: *shares}
  controls:  {from: Party, to: Party, inverse: controllers}   # by other means, such as appointing the board
  manages:   {from: Party, to: Party, inverse: managers}      # as a senior managing official
  matches:   {from: Party, to: Listing}                       # it is the one that is listed
  resembles: {from: Party, to: Listing}                       # a similar name that nobody has ruled on
principal: Branch
actions:
  customer.onboard:
    effect: reversible
    args: {customer: Party}
