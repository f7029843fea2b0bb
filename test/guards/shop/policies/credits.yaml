policy: credits
version: 1
permits: [credit]
let:
  left: args.sale.total - args.sale.credits.sum(c, c.amount)
rules:
  - {id: left, require: args.amount <= left, because: "Only ${left} is left."}
  - {id: large, require: args.amount <= 90, else: review, because: It is large.}
