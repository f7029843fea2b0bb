# While a right of withdrawal lasts, it sets aside the shop's window and its final sales.
# After that its guard is false, and the shop's terms decide.
policy: refunds.eu
version: 1
valid_from: 2020-01-01
cites: Directive 2011/83/EU, article 9
amends: [refund.issue]
use: [sale]
scope: buyer.country in member_states && consumer
let:
  member_states: >
    ["AT", "BE", "BG", "CY", "CZ", "DE", "DK", "EE", "ES", "FI", "FR", "GR", "HR", "HU",
     "IE", "IT", "LT", "LU", "LV", "MT", "NL", "PL", "PT", "RO", "SE", "SI", "SK"]
  day_14: args.order.delivered_on.addDays(14)
  # A period that would end on a Saturday (6) or a Sunday (7) ends on the Monday.
  last_day: 'day_14.weekday >= 6 ? day_14.addDays(8 - day_14.weekday) : day_14'
rules:
  - id: withdrawal
    overrides: [refunds.standard#window, refunds.standard#final-sale, refunds.contract#window]
    when: today <= last_day
    require: "true"
---
policy: refunds.brazil
version: 1
valid_from: 2020-01-01
cites: Brazilian Consumer Code (Law 8.078/1990), article 49
amends: [refund.issue]
timezone: America/Sao_Paulo
use: [sale]
scope: buyer.country == "BR" && consumer
rules:
  - id: withdrawal
    overrides: [refunds.standard#window, refunds.standard#final-sale, refunds.contract#window]
    when: today <= args.order.delivered_on.addDays(7)
    require: "true"
