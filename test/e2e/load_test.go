package e2e_test

import (
	"regexp"
	"strings"
	"testing"
)

const capPolicy = `policy: cap
version: 1
valid_from: 2020-01-01
restricts: [refund.issue]
rules:
  - id: small
    require: args.amount <= money("5.00 EUR")
    else: deny
    because: Too much.
`

func TestAMistakeIsPlacedAndLoadsNothing(t *testing.T) {
	t.Parallel()
	s := start(t, newStorage(t), "--pack", shop(t, nil))
	edited := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(capPolicy) }
	// Over a megabyte, so that it is uploaded in chunks.
	badFacts := strings.Replace(orders(10_000, "1.00 EUR"), `Order/8999","props":{"total":"1.00 EUR"`, `Order/8999","props":{"total":"1.00"`, 1)
	// Beside its mistake, each pack has a policy and facts that would deny the refund below.
	pack := func(name, text string) string {
		return shop(t, files{"policies/cap.yaml": capPolicy, "facts/cheap.jsonl": orders(1, "1.00 EUR"), name: text})
	}
	for _, mistake := range []struct{ name, path, want string }{
		{"a misspelt field", pack("policies/cap.yaml", edited(`money("5.00 EUR")`, "args.order.totl")), `policies/cap.yaml:7:\d+: .*"totl"; did you mean "total"`},
		{"a wrong type", pack("policies/cap.yaml", edited(`money("5.00 EUR")`, "today")), `policies/cap.yaml:7:\d+: .*date`},
		{
			"a dangling override", pack("policies/cap.yaml", edited("restricts", "amends", "id: small\n", "id: small\n    overrides: [refunds#gone]\n")),
			`policies/cap.yaml:7:\d+: .*gone`,
		},
		{"a changed published version", pack("policies/refunds.yaml", strings.Replace(shopPolicy, "<=", "<", 1)), `policies/refunds.yaml:\d+:\d+: .*version`},
		{"a bad fact in a pack", pack("facts/more.jsonl", badFacts), `facts/more.jsonl:9000: .*total`},
		{"a bad fact in a file", factsFile(t, badFacts), `more.jsonl:9000: .*total`},
	} {
		before := s.must("verify")
		if o := s.try("load", mistake.path); o.status != 1 || !regexp.MustCompile(mistake.want).MatchString(o.stderr) {
			t.Errorf("%s: got %+v, want exit status 1 and %s", mistake.name, o, mistake.want)
		}
		if after := s.must("verify"); after != before {
			t.Errorf("%s: the log changed from\n%sto\n%s", mistake.name, before, after)
		}
		s.expect(0, "100.00 EUR", allow)
		s.expect(shopOrders, "0.50 EUR", deny)
	}
}

func TestALargeFileArrivesWhole(t *testing.T) {
	t.Parallel()
	const n = 20_000
	s := start(t, newStorage(t))
	if out := s.must("load", shop(t, files{"facts/orders.jsonl": orders(n, "7.00 EUR")})); !strings.Contains(out, "facts/orders.jsonl: 20000 facts") {
		t.Errorf("load printed %s", out)
	}
	s.expect(n-1, "7.00 EUR", allow)
	s.expect(n-1, "7.01 EUR", deny)
}

func TestARestartDoesNotUndoALaterLoad(t *testing.T) {
	t.Parallel()
	for name, later := range map[string]string{
		"of facts":    factsFile(t, orders(1, "20.00 EUR")),
		"of the pack": shop(t, files{"facts/orders.jsonl": orders(shopOrders, "20.00 EUR")}),
	} {
		t.Run(name, func(t *testing.T) {
			where, pack := newStorage(t), shop(t, nil)
			s := start(t, where, "--pack", pack)
			s.expect(0, "50.00 EUR", allow)
			s.must("load", later)
			s.stop()

			s = start(t, where, "--pack", pack)
			s.expect(0, "50.00 EUR", deny)
			s.expect(0, "20.00 EUR", allow)
		})
	}
}
