sources:                                # who may assert what; the higher rank wins
  erp:     {rank: 10, feeds: ["*"], lag: 72h}   # it books a refund within three days
  # Once a live feed is connected, add "fresh_for: 24h", so that its silence is noticed within a day.
  carrier: {rank: 20, feeds: [Order.delivered_on]}
nodes:
  Customer:
    name: {type: string, personal: true}
    country: string                             # ISO 3166, such as DE
    business: {type: bool, optional: true}      # a consumer, unless true
    closed_on: {type: date, optional: true}
    timezone: {type: string, optional: true}    # where it is not the capital's, such as Atlantic/Canary
    calendar: {type: string, optional: true}    # of holidays, where it is not the country's, such as DE-BY
  Entitlement:
    kind: {type: string, enum: [basic, plus, lifetime]}
  Order:
    placed_at: timestamp
    delivered_on: date
    total: money
    refunded: {type: money, optional: true}     # a running total, for a shop that exports no Refund
    outstanding: {type: money, optional: true}  # the part of the total that was never paid
    financial_status: {type: string, optional: true}   # as Shopify has it; "refunded" leaves nothing
    final_sale: {type: bool, optional: true}
    chargeback: {type: string, enum: [open, won, lost], optional: true}   # as it went for the shop
    in_store: {type: bool, optional: true}      # a distance sale, unless true
    exempt: {type: string, enum: [personalised, perishable, unsealed], optional: true}   # from withdrawal in the EU
    withdrawn_on: {type: date, optional: true}  # the customer's day on which they sent notice of withdrawal
  Refund:
    amount: money
  Contract:
    return_days: int
  Amendment:
    number: int                                 # the highest one prevails
    return_days: int
edges:
  refund_of: {from: Refund, to: Order, one: true, inverse: refunds}
  placed_by: {from: Order, to: Customer, one: true, inverse: orders}
  holds:     {from: Customer, to: Entitlement, inverse: holders}
  signed:    {from: Customer, to: Contract, inverse: signatories}
  amends:    {from: Amendment, to: Contract, one: true, inverse: amendments}
principal: Customer
actions:
  refund.issue:
    effect: irreversible
    args: {order: Order, amount: money, note: {type: string, optional: true}}
    about: [args.order.placed_by]
    record: id
    changes:                            # the shop may keep records, a running total, or both
      - {create: Refund, set: {amount: args.amount, refund_of: args.order}}
      - {node: args.order, add: {refunded: args.amount}}
