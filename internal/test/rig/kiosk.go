package rig

import (
	"fmt"
	"testing"
	"time"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A Kiosk is an agent for the pack test/guards/kiosk. It may list options and make dry runs, and its executor is a confirmer.
type Kiosk struct {
	*Agent
	// Customer is new, and has one Line, which is suspended and costs 2.00 EUR a GB.
	Customer, Line string
	// MuteExecutor is the token of an executor who is no confirmer.
	MuteExecutor string
}

// Kiosk returns a new agent and customer.
func (s *Server) Kiosk(t testing.TB) *Kiosk {
	t.Helper()
	a := s.Agent(t, "resume")
	k := &Kiosk{Agent: a, Customer: "Customer/" + a.Name, Line: a.Name + "-line", MuteExecutor: a.ExecutorToken}
	a.Name += "-kiosk"
	a.Token = s.grant(t, &preceptv1.Grant{
		Name: a.Name, Roles: []string{"agent"}, Actions: []string{"refuel", "resume"}, Principal: k.Customer, Options: true, DryRun: true,
	})
	a.ExecutorToken = s.grant(t, &preceptv1.Grant{Name: a.Name + "-host", Roles: []string{"executor", "confirmer"}})
	k.SetPrice("2.00")
	return k
}

// SetPrice sets the price of the customer's line. Any goroutine may call it.
func (k *Kiosk) SetPrice(price string) { k.SetLine(k.Line, price) }

// SetLine gives the customer a suspended line.
func (k *Kiosk) SetLine(id, price string) {
	row := fmt.Sprintf(`{"id":%q,"customer":%q,"card":"4242","price":%q,"suspended":true,"at":%q}`,
		id, k.Customer[len("Customer/"):], price, time.Now().Format(time.RFC3339Nano))
	req := &preceptv1.LoadEventRequest{Map: "line", PayloadJson: row}
	if _, err := preceptv1.NewGraphServiceClient(k.admin.Conn()).LoadEvent(k.t.Context(), req); err != nil {
		k.t.Error(err)
	}
}

// Question returns what the customer is asked at a price.
func (*Kiosk) Question(price string) string { return "Pay " + price + " EUR a GB with card 4242?" }
