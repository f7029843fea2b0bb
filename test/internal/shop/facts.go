package shop

import (
	"bufio"
	"fmt"
	"io"
	"time"
)

// DaysAgo returns the midnight, in UTC, that many days before today's.
func DaysAgo(days int) time.Time { return time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -days) }

// WriteFacts writes the shop as JSONL, and returns how many facts that took. Each has
// that many versions: the last has held for a year, and each other held for a day.
func WriteFacts(to io.Writer, orders, versions int) (int, error) {
	w := bufio.NewWriter(to)
	_, _ = w.WriteString(`{"source":"erp","valid_from":"always","covers":["*"]}` + "\n")     // Flush reports any error
	_, _ = w.WriteString(`{"source":"carrier","valid_from":"always","covers":["*"]}` + "\n") // or a year's silence would make it stale
	return writeOrders(w, 0, orders, versions)
}

// WriteMoreFacts writes the orders from first up to end, for a shop that has those before them.
func WriteMoreFacts(to io.Writer, first, end int) (int, error) {
	return writeOrders(bufio.NewWriter(to), first, end, 1)
}

// OrdersFor returns how many orders take about that many facts.
func OrdersFor(facts int) int {
	const sample = 1000
	inSample, _ := WriteMoreFacts(io.Discard, sample, 2*sample)
	return facts*sample/inSample + 1
}

func writeOrders(w *bufio.Writer, first, end, versions int) (facts int, err error) {
	for age := versions - 1; age >= 0; age-- {
		asOf := DaysAgo(365 + age).Format(time.RFC3339)
		fact := func(source, from, format string, args ...any) {
			facts++
			_, _ = fmt.Fprintf(w, `{"source":%q,"as_of":%q,"valid_from":%q,%s}`+"\n", source, asOf, from, fmt.Sprintf(format, args...))
		}
		if first == 0 {
			fact("erp", asOf, `"node":"Entitlement/plus","props":{"kind":%q}`, []string{"plus", "basic"}[age%2])
		}
		for id := Customers(first); id < Customers(end); id++ {
			c := CustomerAt(id)
			fact("erp", asOf, `"node":"Customer/%d","props":{"country":%q}`, id, []string{c.Country, "FR"}[age%2])
			if c.MemberFor > 0 && age == 0 {
				fact("erp", DaysAgo(c.MemberFor).Format(time.DateOnly), `"edge":"holds","from":"%d","to":"plus"`, id)
			} else if c.MemberFor > 0 {
				fact("erp", asOf, `"edge":"holds","from":"%d","to":"plus","valid_to":%q`, id, DaysAgo(365+age).Add(time.Hour).Format(time.RFC3339))
			}
		}
		for id := first; id < end; id++ {
			o := OrderAt(id)
			fact("erp", asOf, `"node":"Order/%d","props":{"total":%q,"placed_at":%q,"final_sale":%t}`,
				id, euros(Total+age), DaysAgo(o.Placed+age).Format(time.RFC3339), o.FinalSale != (age%2 == 1))
			fact("erp", asOf, `"edge":"placed_by","from":"%d","to":"%d"`, id, (o.Customer+age)%Customers(end))
			fact("carrier", asOf, `"node":"Order/%d","props":{"delivered_on":%q}`, id, DaysAgo(o.Delivered+age).Format(time.DateOnly))
			for i, cents := range o.Refunds {
				fact("erp", asOf, `"node":"Refund/%d-%d","props":{"amount":%q}`, id, i, euros(cents+age))
				fact("erp", asOf, `"edge":"refund_of","from":"%d-%d","to":"%[1]d"`, id, i)
			}
		}
	}
	return facts, w.Flush()
}
