package e2e_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	allow = preceptv1.Verdict_VERDICT_ALLOW
	deny  = preceptv1.Verdict_VERDICT_DENY
)

const shopSchema = `sources:
  erp: {rank: 10, feeds: ["*"]}
nodes:
  Order:
    total: money
actions:
  refund.issue:
    effect: irreversible
    args: {order: Order, amount: money}
`

const shopPolicy = `policy: refunds
version: 1
valid_from: 2020-01-01
permits: [refund.issue]
rules:
  - id: within-total
    require: prior(args.order, "refund.issue").sum(d, d.args.amount) + args.amount <= args.order.total
    else: deny
    because: Refunds would pass the ${args.order.total} paid.
`

// shopOrders is how many orders of 100.00 EUR the shop's pack has. Their ids count from 0.
const shopOrders = 40

// files are texts by path.
type files map[string]string

// shop writes the shop's pack, with some files added or replaced, and returns its folder.
func shop(t *testing.T, changes files) string {
	all := files{"schema.yaml": shopSchema, "policies/refunds.yaml": shopPolicy, "facts/orders.jsonl": orders(shopOrders, "100.00 EUR")}
	maps.Copy(all, changes)
	return all.write(t)
}

func (all files) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range all {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func factsFile(t *testing.T, text string) string {
	return filepath.Join(files{"more.jsonl": text}.write(t), "more.jsonl")
}

// orders returns n lines of facts.
func orders(n int, total string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, `{"node":"Order/%d","props":{"total":%q},"valid_from":"2020-01-01T00:00:00Z","source":"erp","ref":"the nightly export of all orders"}`+"\n", i, total)
	}
	return b.String()
}

func refund(order int, amount string) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: "refund.issue", ArgsJson: fmt.Sprintf(`{"order":"%d","amount":%q}`, order, amount)}
}

// expect checks the verdict of a refund's dry run.
func (s *server) expect(order int, amount string, want preceptv1.Verdict) {
	s.t.Helper()
	req := refund(order, amount)
	req.DryRun = true
	if res, err := s.ValidateAction(s.t.Context(), req); err != nil || res.GetVerdict() != want {
		s.t.Errorf("%s of order %d: got %s %v, %v; want %s", amount, order, res.GetVerdict(), res.GetReasons(), err, want)
	}
}
