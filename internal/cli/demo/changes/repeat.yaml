policy: refunds.repeat
version: 1
shadow: true
cites: Draft of the fraud team's guide
restricts: [refund.issue]
rules:
  - id: second-in-a-week
    require: prior(principal, "refund.issue", duration("168h")).size() == 0
    else: review
    approvers: supervisors
    because: This customer has already had a refund in the last seven days.
