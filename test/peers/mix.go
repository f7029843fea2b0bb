package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/test/internal/shop"
)

type verdict = preceptv1.Verdict

// A mix is the requests that every engine is asked, in a circle, and the verdicts that all must give.
type mix struct {
	requests []*preceptv1.ValidateActionRequest
	verdicts []verdict
}

func newMix(orders int) *mix { return mixOf(shop.Requests(orders)) }

func mixOf(requests []shop.Request) *mix {
	m := &mix{}
	for _, r := range requests {
		m.requests = append(m.requests, r.Message())
		m.verdicts = append(m.verdicts, r.Verdict())
	}
	return m
}

func (m *mix) request(i int) *preceptv1.ValidateActionRequest { return m.requests[i%len(m.requests)] }

func (m *mix) check(engine string, i int, got verdict) error {
	if want := m.verdicts[i%len(m.verdicts)]; got != want {
		r := m.request(i)
		return fmt.Errorf("the verdicts differ: %s gave %s, not %s, to %s for %s", engine, got, want, r.GetArgsJson(), r.GetPrincipal())
	}
	return nil
}

func verdictNamed(name string) verdict { return verdict(preceptv1.Verdict_value["VERDICT_"+name]) }

// A refund is a request as a peer's policy takes it: neither has a type for money.
type refund struct {
	Action    string `json:"action"`
	Principal string `json:"principal"`
	Order     string `json:"order"`
	Cents     int    `json:"cents"`
}

func parseRefund(r *preceptv1.ValidateActionRequest) (refund, error) {
	var args struct {
		Order  string `json:"order"`
		Amount string `json:"amount"`
	}
	if err := json.Unmarshal([]byte(r.GetArgsJson()), &args); err != nil {
		return refund{}, err
	}
	cents, err := strconv.Atoi(strings.Replace(strings.TrimSuffix(args.Amount, " EUR"), ".", "", 1))
	return refund{r.GetAction(), strings.TrimPrefix(r.GetPrincipal(), "Customer/"), args.Order, cents}, err
}
