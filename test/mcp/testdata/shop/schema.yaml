actions:
  pay:
    effect: irreversible
    args: &pay {amount: int, serial: {type: decimal, optional: true}, note: {type: string, optional: true}}
  b_pay: {effect: irreversible, args: *pay}
  say: {effect: read, record: iban, args: {result: string, duty: {type: string, optional: true}, how: {type: string, optional: true}}}
  fail: {effect: irreversible, args: {how: string}}
  later: {effect: read}
