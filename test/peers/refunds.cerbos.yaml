# The rules of test/bench/testdata, as one rule, so that Cerbos stops at the first that fails.
# Amounts are in cents, and times in seconds. Cerbos has no REVIEW, so an output gives it.
apiVersion: api.cerbos.dev/v1
resourcePolicy:
  resource: order
  version: default
  rules:
    - actions: [refund.issue]
      roles: [customer]
      effect: EFFECT_ALLOW
      condition:
        match:
          # A window of 90 or 30 days closes when the next day begins.
          expr: >-
            R.attr.country != "BR"
            && double(int(now())) - R.attr.delivered_on <
              (has(R.attr.member_since) && R.attr.member_since <= R.attr.placed_at ? 7862400.0 : 2678400.0)
            && !R.attr.final_sale
            && R.attr.placed_by == P.id
            && R.attr.refunded + R.attr.cents <= R.attr.total
      output:
        when:
          ruleActivated: 'R.attr.cents > 8000.0 ? "REVIEW" : "ALLOW"'
