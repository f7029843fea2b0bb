sources:                                # who may assert what; the higher rank wins
  shop: {rank: 10, feeds: ["*"], lag: 1h}
nodes:
  Order:
    placed_on: date
    total: money
  Refund:
    amount: money
edges:
  refund_of: {from: Refund, to: Order, one: true, inverse: refunds}
actions:
  refund.issue:
    effect: irreversible
    args: {order: Order, amount: money}
    changes:                            # what later decisions see, until the shop's own facts show it
      - {create: Refund, set: {refund_of: args.order, amount: args.amount}}
    record: id                          # where the tool's result has the new refund's id
    runs_within: 10m
