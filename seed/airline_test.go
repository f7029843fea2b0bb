package seed_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// An airline is the [backend] of seed/airline. All its flights go one way, and it never puts a seat back on sale.
type airline struct {
	*rand.Rand
	wallet
	departures   []*departure
	reservations []*reservation
}

type departure struct {
	number       string
	seats, fares map[string]int // by cabin
}

func (d *departure) id() string { return d.number + "@2026-12-01" }

type reservation struct {
	id, cabin                  string
	passengers, bags, paidBags int
	paid                       map[*departure]int
	isCancelled                bool
}

func newAirline(r *rand.Rand, customer string) backend {
	a := &airline{Rand: r, wallet: wallet{customer, map[string]int{"gift": 300, "certificate": 250}}}
	for i := range 3 {
		seats, fares := map[string]int{"economy": 5, "business": 3}, map[string]int{"economy": 40 + 20*i, "business": 100 + 30*i}
		a.departures = append(a.departures, &departure{a.id(fmt.Sprint(i)), seats, fares})
		a.reservations = append(a.reservations, &reservation{
			id: a.id(fmt.Sprint(i)), cabin: pick(r, "economy", "business"), passengers: 1 + i%2, paid: map[*departure]int{a.departures[i]: 70},
		})
	}
	return a
}

func (a *airline) export(now string) []string {
	lines := append(a.facts(), node("User", a.customer, `"email":"c@example.com","membership":"regular"`))
	byCabin := func(m map[string]int) string {
		return fmt.Sprintf(`{"economy":%d,"business":%d}`, m["economy"], m["business"])
	}
	for _, d := range a.departures {
		lines = append(lines,
			node("Departure", d.id(), `"origin":"A","destination":"B","status":"available","seats":%s,"fares":%s`, byCabin(d.seats), byCabin(d.fares)))
	}
	for _, r := range a.reservations {
		props := `"origin":"A","destination":"B","trip":"one_way","insured":false,"cabin":%q,"passengers":%d,"total_bags":%d,"paid_bags":%d,"created_at":%q`
		if r.isCancelled {
			props += `,"status":"cancelled"`
		}
		lines = append(lines, node("Reservation", r.id, props, r.cabin, r.passengers, r.bags, r.paidBags, now), // it stays free to cancel
			edge("booked_by", r.id, a.customer))
		for _, d := range a.departures {
			leg := r.id + d.number
			price, isHeld := r.paid[d]
			lines = append(lines, node("Leg", leg, `"position":1,"price":%d`, price), edge("departure", leg, d.id()),
				edge("leg_of", leg, r.id)+fmt.Sprintf(`,"retract":%t`, !isHeld))
		}
	}
	return lines
}

func (a *airline) randomCall() toolCall {
	r := pick(a.Rand, a.reservations...)
	switch roll := a.IntN(10); {
	case roll < 3:
		return a.book()
	case roll < 7:
		return a.changeFlights(r)
	case roll < 9:
		return a.changeBags(r)
	}
	return toolCall{"cancel_reservation", fmt.Sprintf(`{"reservation_id":%q}`, r.id), !r.isCancelled, func() { r.isCancelled = true }}
}

// chooseFlights returns a cabin and one or two departures, with the arguments that name them.
func (a *airline) chooseFlights() (cabin string, chosen []*departure, args string) {
	var listed []string
	for _, i := range a.Perm(len(a.departures))[:pick(a.Rand, 1, 1, 2)] {
		chosen = append(chosen, a.departures[i])
		listed = append(listed, fmt.Sprintf(`{"flight_number":%q,"date":"2026-12-01"}`, a.departures[i].number))
	}
	cabin = pick(a.Rand, "economy", "business")
	return cabin, chosen, fmt.Sprintf(`"cabin":%q,"flights":[%s]`, cabin, strings.Join(listed, ","))
}

func haveSeats(departures []*departure, cabin string, party int) bool {
	return !slices.ContainsFunc(departures, func(d *departure) bool { return d.seats[cabin] < party })
}

func takeSeats(departures []*departure, cabin string, party int) {
	for _, d := range departures {
		d.seats[cabin] -= party
	}
}

func (a *airline) book() toolCall {
	cabin, departures, flights := a.chooseFlights()
	party, method, price := 1+a.IntN(2), pick(a.Rand, "gift", "certificate", "visa"), 0
	for _, d := range departures {
		price += d.fares[cabin] * party
	}
	passengers := slices.Repeat([]string{`{"first_name":"A","last_name":"B","dob":"1990-01-01"}`}, party)
	args := fmt.Sprintf(`{"user_id":%q,"origin":"A","destination":"B","flight_type":"one_way",%s,"passengers":[%s],`+
		`"payment_methods":[{"payment_id":%q,"amount":%d}],"total_baggages":0,"nonfree_baggages":0,"insurance":"no"}`,
		a.customer, flights, strings.Join(passengers, ","), a.id(method), price)
	return toolCall{"book_reservation", args, haveSeats(departures, cabin, party) && a.covers(method, price), func() {
		takeSeats(departures, cabin, party)
		a.charge(method, price)
		if method == "certificate" {
			a.balances[method] = 0
		}
	}}
}

func (a *airline) changeFlights(r *reservation) toolCall {
	cabin, departures, flights := a.chooseFlights()
	method, paid, difference := pick(a.Rand, "gift", "gift", "visa"), map[*departure]int{}, 0
	var bought []*departure
	for _, d := range departures {
		price, isHeld := r.paid[d]
		if !isHeld || cabin != r.cabin {
			price, bought = d.fares[cabin], append(bought, d)
		}
		paid[d] = price
		difference += price * r.passengers
	}
	for _, price := range r.paid {
		difference -= price * r.passengers
	}
	args := fmt.Sprintf(`{"reservation_id":%q,%s,"payment_id":%q}`, r.id, flights, a.id(method))
	return toolCall{"update_reservation_flights", args, !r.isCancelled && haveSeats(bought, cabin, r.passengers) && a.covers(method, difference), func() {
		takeSeats(bought, cabin, r.passengers)
		a.charge(method, difference)
		r.cabin, r.paid = cabin, paid
	}}
}

func (a *airline) changeBags(r *reservation) toolCall {
	method, bags := pick(a.Rand, "gift", "gift", "visa"), max(0, r.bags+pick(a.Rand, -1, 1, 2, 3))
	paidBags := max(0, bags-r.passengers*map[string]int{"economy": 1, "business": 2}[r.cabin])
	fee := 50 * max(0, paidBags-r.paidBags)
	args := fmt.Sprintf(`{"reservation_id":%q,"total_baggages":%d,"nonfree_baggages":%d,"payment_id":%q}`, r.id, bags, paidBags, a.id(method))
	return toolCall{"update_reservation_baggages", args, !r.isCancelled && bags >= r.bags && a.covers(method, fee), func() {
		a.charge(method, fee)
		r.bags, r.paidBags = bags, paidBags
	}}
}
