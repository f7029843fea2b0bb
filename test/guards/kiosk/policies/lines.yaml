policy: own-line
version: 1
restricts: [refuel, resume]
rules:
  - {id: own, require: args.line.owned_by == principal, because: It is another customer's line.}
---
policy: refuelling
version: 1
permits: [refuel]
rules:
  - {id: most, require: args.gb <= 10, because: That is too much.}
  - {id: large, require: args.gb <= 5, else: review, because: That is a lot.}
  - id: price
    require: args.line.price == money("0.00 EUR")
    else: confirm
    because: Pay ${args.line.price} a GB with card ${principal.card}?
---
policy: resuming
version: 1
permits: [resume]
rules:
  - {id: suspended, require: args.line.suspended, because: The line is active.}
  - {id: once, require: 'prior(args.line, "resume").size() == 0', because: It has been resumed.}
