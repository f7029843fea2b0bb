# The rules of test/bench/testdata. Amounts are in cents, and times in nanoseconds.
package refunds

default decision := {"verdict": "DENY"}

decision := {"verdict": verdict(denies, large), "denies": denies, "large": large} if {
	input.action == "refund.issue"
	order := data.orders[input.order]
	customer := data.customers[order.placed_by]
	customer.country != "BR"
	denies := {
		"window": time.now_ns() - order.delivered_on >= window(customer, order),
		"final-sale": order.final_sale,
		"own-order": order.placed_by != input.principal,
		"within-total": sum(order.refunds) + input.cents > order.total,
	}
	large := input.cents > 8000
}

# A window of 90 or 30 days closes when the next day begins.
window(customer, order) := 7862400000000000 if {
	customer.holds.plus.since <= order.placed_at
} else := 2678400000000000

verdict(denies, large) := "DENY" if {
	true in denies
} else := "REVIEW" if {
	large
} else := "ALLOW"
