policy: pay
version: 1
permits: [pay, b_pay]
rules:
  - {id: most, require: args.amount <= 100, because: That is too much., remedy: Pay less.}
  - {id: large, require: args.amount <= 50 || args.amount > 100, else: review, because: That is a lot.}
---
policy: say
version: 1
permits: [say]
rules:
  - {id: hide, when: 'args.?duty.orValue("") == "redact"', obligations: {redact: '["iban"]'}}
  - {id: tell, when: 'args.?duty.orValue("") == "notify"', obligations: {notify: '"legal"'}}
---
policy: rest
version: 1
permits: [fail, later]
rules:
  - {id: always, require: "true", because: Never.}
