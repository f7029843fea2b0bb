# The rules of test/bench/testdata. Amounts are in cents, and times in nanoseconds.
package refunds

default decision := {"verdict": "DENY", "reasons": ["no-policy"]}

decision := result if {
	input.action == "refund.issue"
	customer.country != "BR"
	result := outcome
}

outcome := {"verdict": "DENY", "reasons": deny} if {
	count(deny) > 0
} else := {"verdict": "REVIEW", "reasons": ["large"]} if {
	input.cents > 8000
} else := {"verdict": "ALLOW"}

order := data.orders[input.order]

customer := data.customers[order.placed_by]

member if customer.holds.plus.since <= order.placed_at

# A window of 90 or 30 days closes when the next day begins.
window := 7862400000000000 if {
	member
} else := 2678400000000000

deny contains "window" if time.now_ns() - order.delivered_on >= window

deny contains "final-sale" if order.final_sale

deny contains "own-order" if order.placed_by != input.principal

deny contains "within-total" if sum(order.refunds) + input.cents > order.total
