actions:
  note.add:
    effect: reversible
    args:
      text: string
      size: {type: int, optional: true}
      due: {type: timestamp, optional: true}
  door.open:
    effect: irreversible
    redeem: required
    args: {door: string}
  fee.charge:
    effect: irreversible
    args: {order: Order}
  receipt.issue:
    effect: irreversible
    args: {order: Order}
    record: receipt.id
    runs_within: 10m
