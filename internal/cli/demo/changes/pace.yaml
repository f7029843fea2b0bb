policy: refunds.pace
version: 1
cites: Agent operations guide, section 3
restricts: [refund.issue]
rules:
  - id: retries
    require: attempts(args.order, "refund.issue", duration("10m")).size() < 8
    because: This order has been asked about too often in ten minutes.
    remedy: Hand the conversation to a person.
