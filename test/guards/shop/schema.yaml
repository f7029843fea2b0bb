# The pack on which each guard is tested with a live source. Its names differ from those of the clients' own packs.
pack: till
sources:
  till: {feeds: [Sale, Credit, credit_of], lag: 0s}
nodes:
  Sale: {total: int}
  Credit: {amount: int}
edges:
  credit_of: {from: Credit, to: Sale, one: true, inverse: credits}
actions:
  credit:
    effect: irreversible
    args: {sale: Sale, amount: int}
    changes: [{create: Credit, set: {amount: args.amount, credit_of: args.sale}}]
    record: id
