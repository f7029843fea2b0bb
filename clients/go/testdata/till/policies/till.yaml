policy: pay
version: 1
permits: [pay]
rules:
  - {id: most, require: args.amount <= 100, because: That is too much., remedy: Pay less.}
  - {id: large, require: args.amount <= 50 || args.amount > 100, else: review, because: That is a lot.}
  - {id: thrice, require: 'prior(agent, "pay").size() < 3', because: Three are enough.}
---
policy: look
version: 1
permits: [look, issue]
rules:
  - {id: hide, when: args.duty == "redact", obligations: {redact: '["bank_details"]'}}
  - {id: unnamed, when: args.duty == "hide the id", obligations: {redact: '["id"]'}}
  - {id: tell, when: args.duty == "notify", obligations: {notify: '"legal"'}}
---
policy: launch
version: 1
permits: [launch]
rules:
  - {id: always, require: "true", because: Never.}
