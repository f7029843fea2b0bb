// Package browser_test drives the built binary's console with a real Chromium.
package browser_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// shared is one `precept demo` and one Chromium, which take seconds to start.
// It is empty in the quick loop, and where there is no Chromium.
var shared struct {
	origin   string
	tokens   map[string]string // each tenant's admin's
	conn     *grpc.ClientConn
	chromium context.Context
}

func TestMain(m *testing.M) {
	if err := startAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func startAndRun(m *testing.M) (err error) {
	chromium := findChromium()
	if chromium == "" || !tenanttest.FullRun() {
		m.Run()
		return nil
	}
	binary, err := rig.BuildBinary()
	if err != nil {
		return err
	}
	demo := exec.Command(binary, "demo", "--listen", "127.0.0.1:0")
	demo.Stderr = os.Stderr
	out, err := demo.StdoutPipe()
	if err = errors.Join(err, demo.Start()); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, demo.Process.Signal(os.Interrupt), demo.Wait()) }()
	if err := readAddressAndTokens(bufio.NewScanner(out)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, shared.conn.Close()) }()
	var quit func()
	shared.chromium, quit, err = startChromium(chromium)
	defer quit()
	if err == nil {
		m.Run()
	}
	return err
}

// readAddressAndTokens takes the address and the tokens from what the demo prints.
func readAddressAndTokens(lines *bufio.Scanner) (err error) {
	shared.tokens = map[string]string{}
	for tenant := ""; lines.Scan(); {
		if name, found := strings.CutPrefix(lines.Text(), "Try "); found {
			tenant = strings.TrimSuffix(name, ":")
		} else if _, token, found := strings.Cut(lines.Text(), "PRECEPT_TOKEN="); found {
			shared.tokens[tenant] = token
		} else if address, found := strings.CutPrefix(lines.Text(), "listening on "); found {
			shared.origin = "http://" + address
			shared.conn, err = grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
			return err
		}
	}
	return errors.New("the demo ended before it listened")
}

// An admin calls one of the demo's tenants through the API, to set a test up or to check what a page did.
type admin struct {
	v1.AccessServiceClient
	v1.AnalysisServiceClient
	v1.AuditServiceClient
	v1.DecisionServiceClient
	v1.GraphServiceClient
	v1.PolicyServiceClient
	v1.ReviewServiceClient
	t     *testing.T
	token string
}

func adminOf(t *testing.T, tenant string) admin {
	t.Helper()
	needDemo(t)
	c := shared.conn
	return admin{
		v1.NewAccessServiceClient(c), v1.NewAnalysisServiceClient(c), v1.NewAuditServiceClient(c), v1.NewDecisionServiceClient(c),
		v1.NewGraphServiceClient(c), v1.NewPolicyServiceClient(c), v1.NewReviewServiceClient(c), t, shared.tokens[tenant],
	}
}

func call[Req, Res any](a admin, method func(context.Context, Req, ...grpc.CallOption) (Res, error), req Req) Res {
	a.t.Helper()
	res, err := method(metadata.AppendToOutgoingContext(a.t.Context(), "authorization", "Bearer "+a.token), req)
	if err != nil {
		a.t.Fatal(err)
	}
	return res
}

// grant returns a new token with one role. A reviewer is in some groups.
func (a admin) grant(name, role string, groups ...string) string {
	a.t.Helper()
	return call(a, a.CreateGrant, &v1.CreateGrantRequest{Grant: &v1.Grant{Name: name, Roles: []string{role}, Groups: groups}, Replace: true}).GetToken()
}

// find returns the latest decision that matches a filter and a test, which may be nil.
func (a admin) find(req *v1.ListDecisionsRequest, fits func(*v1.Decision) bool) *v1.Decision {
	a.t.Helper()
	req.PageSize = 1000
	for _, d := range call(a, a.ListDecisions, req).GetDecisions() {
		if fits == nil || fits(d) {
			return call(a, a.GetDecision, &v1.GetDecisionRequest{DecisionId: d.GetDecisionId()}).GetDecision()
		}
	}
	a.t.Fatalf("the demo has no such decision: %v", req)
	return nil
}

// openCase asks for a large refund of a new order, since the cases that the demo leaves open depend on the hour.
func (a admin) openCase(order string) string {
	a.t.Helper()
	now := time.Now().UTC()
	call(a, a.LoadFacts, &v1.LoadFactsRequest{File: &v1.File{Name: "orders.jsonl", Text: fmt.Sprintf(`
{"node":"Order/%[1]s","props":{"placed_at":%[2]q,"total":"480.00 USD"},"valid_from":%[2]q,"source":"erp"}
{"edge":"placed_by","from":"Order/%[1]s","to":"Customer/7","valid_from":%[2]q,"source":"erp"}
{"node":"Order/%[1]s","props":{"delivered_on":%[3]q},"valid_from":%[3]q,"source":"carrier"}`,
		order, now.AddDate(0, 0, -4).Format(time.RFC3339), now.AddDate(0, 0, -2).Format(time.DateOnly))}})
	res := call(a, a.ValidateAction, &v1.ValidateActionRequest{Action: "refund.issue", Principal: "Customer/7", ArgsJson: `{"order":"` + order + `","amount":"240.00 USD"}`})
	if res.GetReviewId() == "" {
		a.t.Fatalf("a large refund opens no case: %v %v", res.GetVerdict(), res.GetReasons())
	}
	return res.GetReviewId()
}

// lateRefund returns a refund that the return window alone denied, with its order.
func (a admin) lateRefund() (d *v1.Decision, order string) {
	a.t.Helper()
	d = a.find(&v1.ListDecisionsRequest{Rule: "refunds.standard#window", Verdict: tenanttest.Deny}, func(d *v1.Decision) bool {
		return len(d.GetReasons()) == 1 && d.GetReviewId() == ""
	})
	for _, claim := range d.GetTrace().GetClaims() {
		if claim.GetName() == "order" {
			order = claim.GetValue()
		}
	}
	return d, order
}

// leaveUnsettled makes two payments from a new wallet, whose source has no lag. It reports only the second.
func (a admin) leaveUnsettled(wallet string) (unreported, overdue string) {
	a.t.Helper()
	adapted := strings.NewReplacer("bank", "backend", "lag: 1h", "lag: 0s").Replace // the airline's source feeds everything
	call(a, a.LoadPack, &v1.LoadPackRequest{Files: []*v1.File{
		{Name: "schema.yaml", Text: "pack: wallets" + adapted(tenanttest.WalletSchema)},
		{Name: "policies/wallets.yaml", Text: tenanttest.WalletPolicy},
	}})
	call(a, a.LoadFacts, &v1.LoadFactsRequest{File: &v1.File{Name: "wallets.jsonl", Text: adapted(tenanttest.Wallet(wallet))}})
	pay := func(euros int) string {
		return call(a, a.ValidateAction, tenanttest.Pay(wallet, euros)).GetDecisionId()
	}
	unreported, overdue = pay(40), pay(15)
	call(a, a.ReportOutcome, &v1.ReportOutcomeRequest{DecisionId: overdue, Status: v1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED})
	return unreported, overdue
}

// needDemo skips a test unless the demo and the browser have been started.
func needDemo(t *testing.T) {
	t.Helper()
	tenanttest.Slow(t)
	rig.DependOnSources(t)
	if shared.conn == nil {
		tenanttest.Lacking(t, "this needs Chromium on PATH")
	}
}
