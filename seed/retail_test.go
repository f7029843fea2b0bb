package seed_test

import (
	"fmt"
	"math/rand/v2"
)

// A shop is the [backend] of seed/retail. It sells one product, whose variants are named by their prices.
type shop struct {
	*rand.Rand
	wallet
	orders []*order
}

// An order has one item.
type order struct {
	id, status, paidWith string
	price                int
}

func newShop(r *rand.Rand, customer string) backend {
	s := &shop{Rand: r, wallet: wallet{customer, map[string]int{"gift1": 30, "gift2": 10}}}
	for i := range 8 {
		s.orders = append(s.orders, &order{s.id(fmt.Sprint(i)), pick(r, "pending", "pending", "delivered"), s.method(), pick(r, 10, 20, 40)})
	}
	return s
}

func (s *shop) method() string { return pick(s.Rand, "gift1", "gift1", "gift2", "visa") }

func (s *shop) export(string) []string {
	lines := append(s.facts(), node("User", s.customer, `"email":"c@example.com"`))
	for _, price := range []int{10, 20, 40} {
		lines = append(lines, node("Item", fmt.Sprint(price), `"price":%d,"available":true`, price), edge("variant_of", fmt.Sprint(price), "mug"))
	}
	for _, o := range s.orders {
		lines = append(lines,
			node("Order", o.id, `"status":%q,"total":%d`, o.status, o.price), edge("placed_by", o.id, s.customer), edge("paid_with", o.id, s.id(o.paidWith)),
			node("Line", o.id, `"price":%d`, o.price), edge("line_of", o.id, o.id), edge("item", o.id, fmt.Sprint(o.price)))
	}
	return lines
}

func (s *shop) randomCall() toolCall {
	o, method, newPrice := pick(s.Rand, s.orders...), s.method(), pick(s.Rand, 10, 20, 40)
	payment := fmt.Sprintf(`"order_id":%q,"payment_method_id":%q`, o.id, s.id(method))
	items := fmt.Sprintf(`%s,"item_ids":["%d"]`, payment, o.price)
	swap, difference := fmt.Sprintf(`{%s,"new_item_ids":["%d"]}`, items, newPrice), newPrice-o.price
	isPending, isDelivered, canSwap := o.status == "pending", o.status == "delivered", difference != 0 && s.covers(method, difference)

	changePayment := toolCall{"modify_pending_order_payment", "{" + payment + "}", isPending && method != o.paidWith && s.covers(method, o.price), func() {
		s.charge(method, o.price)
		s.charge(o.paidWith, -o.price)
		o.paidWith = method
	}}
	return pick(s.Rand, changePayment, changePayment,
		toolCall{"cancel_pending_order", fmt.Sprintf(`{"order_id":%q,"reason":"no longer needed"}`, o.id), isPending, func() {
			s.charge(o.paidWith, -o.price)
			o.status = "cancelled"
		}},
		toolCall{"modify_pending_order_items", swap, isPending && canSwap, func() {
			s.charge(method, difference)
			o.status, o.price = "pending (item modified)", newPrice
		}},
		toolCall{"exchange_delivered_order_items", swap, isDelivered && canSwap, func() {
			s.charge(method, max(difference, 0))
			o.status = "exchange requested"
		}},
		toolCall{"return_delivered_order_items", "{" + items + "}", isDelivered && (method == o.paidWith || method != "visa"), func() {
			o.status = "return requested"
		}},
	)
}
