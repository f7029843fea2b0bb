# The shop connects its live feeds, so that their silence is noticed.
sources:
  carrier:  {feeds: [Order.delivered_on], fresh_for: 48h}
  helpdesk: {rank: 15, feeds: [Order.withdrawn_on], fresh_for: 48h}
