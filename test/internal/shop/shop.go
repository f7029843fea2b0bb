// Package shop makes up the orders and the refund requests that the benchmarks
// decide, under the pack in test/bench/testdata. It measures nothing.
package shop

import (
	"fmt"
	"math/rand/v2"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Action is what every request proposes.
const Action = "refund.issue"

// Total is each order's, in cents. No run's ALLOWs come near it, so a verdict is
// the same whether or not an engine remembers them.
const Total = 1_000_000_00

// OrdersEach is how many orders a customer has.
const OrdersEach = 5

// An Order has its times in days before today.
type Order struct {
	Customer          int
	Placed, Delivered int
	FinalSale         bool
	Refunds           []int // in cents
}

// OrderAt returns the order with that id. One in ten was a final sale; one
// in five has a refund, and one in twenty was refunded in full.
func OrderAt(id int) Order {
	o := Order{Customer: id / OrdersEach, Delivered: id % 45, FinalSale: id%10 == 9}
	if o.Delivered == 30 { // its verdict would change at midnight
		o.Delivered = 100
	}
	o.Placed = o.Delivered + 3
	if id%20 == 7 {
		o.Refunds = []int{Total}
	} else if id%5 == 2 {
		o.Refunds = []int{20_00}
	}
	return o
}

// Refunded returns the sum of its refunds.
func (o Order) Refunded() (cents int) {
	for _, refund := range o.Refunds {
		cents += refund
	}
	return cents
}

// A Customer has been a member for MemberFor days, or with 0 is none.
type Customer struct {
	Country   string
	MemberFor int
}

// CustomerAt returns the customer with that id. One in four has been a member
// for a year, and one in eight joined after some of their orders.
func CustomerAt(id int) Customer {
	c := Customer{Country: "DE"}
	if id%50 == 49 {
		c.Country = "BR"
	}
	if id%4 == 0 {
		c.MemberFor = 365
	} else if id%8 == 1 {
		c.MemberFor = 40
	}
	return c
}

// Customers returns how many customers placed that many orders.
func Customers(orders int) int { return (orders + OrdersEach - 1) / OrdersEach }

// A Request asks to refund some of an order, for a customer.
type Request struct{ Order, Customer, Cents int }

// Requests returns a request on each of the first n orders, in a fixed random
// order. Each is for up to 90.00 EUR, and one in fifty is for the wrong customer.
func Requests(n int) []Request {
	random, all := rand.New(rand.NewPCG(1, 2)), make([]Request, n)
	for i, id := range random.Perm(n) {
		all[i] = Request{Order: id, Customer: id / OrdersEach, Cents: 100 * (1 + random.IntN(90))}
		if i%50 == 49 {
			all[i].Customer = random.IntN(Customers(n))
		}
	}
	return all
}

// Message returns the request as the API takes it.
func (r Request) Message() *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{
		Action: Action, Principal: fmt.Sprint("Customer/", r.Customer), OmitTrace: true,
		ArgsJson: fmt.Sprintf(`{"order":"%d","amount":%q}`, r.Order, euros(r.Cents)),
	}
}

// Verdict returns what the pack's rules must say.
func (r Request) Verdict() preceptv1.Verdict {
	o := OrderAt(r.Order)
	c, window := CustomerAt(o.Customer), 30
	if c.MemberFor >= o.Placed {
		window = 90
	}
	switch {
	case c.Country == "BR", o.Delivered > window, o.FinalSale, r.Customer != o.Customer, o.Refunded()+r.Cents > Total:
		return preceptv1.Verdict_VERDICT_DENY
	case r.Cents > 80_00:
		return preceptv1.Verdict_VERDICT_REVIEW
	}
	return preceptv1.Verdict_VERDICT_ALLOW
}

func euros(cents int) string { return fmt.Sprintf("%d.%02d EUR", cents/100, cents%100) }
