actions:
  payout.send:
    effect: irreversible
    redeem: required
    args: {order: Order}
  price.set:
    effect: reversible
    args:
      order: Order
      rate: decimal
      tags: {type: list<string>, optional: true}
      on: {type: date, optional: true}
      at: {type: timestamp, optional: true}
      lasts: {type: duration, optional: true}
      memo: {type: string, nullable: true}
  receipt.issue:
    effect: irreversible
    args: {order: Order}
    record: receipt.id
    runs_within: 10m
