actions:
  pay:
    effect: irreversible
    args: {amount: int, serial: {type: decimal, optional: true}, tags: {type: list<string>, optional: true}}
  look: {effect: read, args: {duty: string}}
  launch: {effect: irreversible, redeem: required}
  issue: {effect: irreversible, args: {duty: string}, record: receipt.id, runs_within: 10m}
