package fuzz

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/cli/cases"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/seed"
)

func FuzzSchemaFiles(f *testing.F) {
	seeds(f, schemaText, string(must(fs.ReadFile(seed.Pack("refunds"), "schema.yaml"))), "nodes: &a {A: {b: list<map<int>>}}\nrecords: *a\n")
	f.Fuzz(func(t *testing.T, text string) {
		decl, err := schema.Parse("schema.yaml", text)
		if refused(t, err, "schema.yaml", text) {
			return
		}
		s, err := schema.New(decl)
		if refused(t, err, "schema.yaml", text) {
			return
		}
		if again, err := schema.New(schema.Merge(decl, decl)); err != nil || len(again.Redefinitions(s)) > 0 {
			t.Fatalf("loading %q twice changes it: %v", text, err)
		}
	})
}

// decides loads the shop with a policy file, and checks that a decision under it replays.
// It returns nil where the file is refused.
func decides(t *testing.T, s store.Store, policies string) *preceptv1.ValidateActionResponse {
	tt := tenanttest.Open(t, s, today)
	_, err := tt.TryPack(map[string]string{"schema.yaml": schemaText, "policies/p.yaml": policies, "facts/f.jsonl": factsText})
	if strings.HasPrefix(fmt.Sprint(err), "the pack has no policy") || refused(t, err, "policies/p.yaml", policies) {
		return nil
	}
	return tt.Ask(&preceptv1.ValidateActionRequest{Action: "refund", ArgsJson: someArgs})
}

func FuzzPolicyFiles(f *testing.F) {
	empty := stores(f)
	seeds(f, policyText, "{policy: a, version: 1, permits: [refund], timezone: Europe/Berlin, rules: [{id: a, require: 'true'}]}")
	f.Fuzz(func(t *testing.T, text string) { decides(t, empty(), text) })
}

// Whatever a condition says, it and its negation cannot both hold.
func FuzzExpressionsAndTemplates(f *testing.F) {
	empty := stores(f)
	for condition, because := range map[string]string{
		`args.amount * 2 <= args.order.total && has(args.n)`:                                           `${args.amount} of ${{"a": 1}["a"]} $${x}`,
		`prior(args.order, "refund", duration("1h")).sum(d, d.args.amount) < money("5.00 EUR")`:        `${"}"}`,
		`args.order.lines.exists(l, l.sku.matches("^a") || l.?n.orValue(0) / 0 in [1, -2])`:            `${args.order.placed_by.name}`,
		`args.order.on.addDays(30) > today ? now - args.order.at > args.order.term : !args.order.held`: `${now}`,
		`args.order.placed_by.orders.filter(o, o.rate > 0.1).map(o, o.n).size() % 2 == 1`:              `${`,
	} {
		f.Add(condition, because)
	}
	f.Fuzz(func(t *testing.T, condition, because string) {
		policy := func(id, require, because string) string {
			return string(must(json.Marshal(map[string]any{"policy": id, "version": 1, "permits": []string{"refund"}, "let": map[string]string{"c": condition},
				"rules": []any{map[string]string{"id": id, "require": require, "because": because}}})))
		}
		if res := decides(t, empty(), policy("a", "c", because)+"\n---\n"+policy("b", "!c", because)); res.GetVerdict() == tenanttest.Allow {
			t.Fatalf("%s holds, and so does its negation", condition)
		}
	})
}

// A load is refused whole, or leaves a log that verifies and a graph that can be read.
func FuzzFactLines(f *testing.F) {
	empty := stores(f)
	seeds(f, factsText, `{"edge":"owns","from":"Customer/7","to":"Customer/8","key":"k","props":{"share":0.5},"source":"erp","as_of":"2026-05-01T09:12:00Z"}`,
		`{"node":"Order/1","retract":true,"correction":true,"valid_from":"2026-05-01","source":"erp"}`, "\ufeff"+`{"covers":["orders"],"of":"Customer/7","snapshot":true,"source":"erp"}`+"\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		tt := tenanttest.Open(t, empty(), today)
		tt.Pack(schemaText, policyText)
		size := tt.Facts(factsText).GetRevision()
		if _, err := tt.TryFacts(text); tenant.Code(err) == codes.FailedPrecondition || refused(t, err, "facts.jsonl", text) {
			if res := must(tt.VerifyLog(t.Context(), tenant.Admin(), nil)); res.GetHead().GetSize() != size {
				t.Fatalf("%q is refused, and the log grows", text)
			}
			return
		}
		tt.Ask(&preceptv1.ValidateActionRequest{Action: "refund", ArgsJson: someArgs})
		if res := must(tt.VerifyLog(t.Context(), tenant.Admin(), nil)); len(res.GetFaults()) > 0 {
			t.Fatalf("after %q: %v", text, res.GetFaults())
		}
	})
}

func FuzzCaseFiles(f *testing.F) {
	seeds(f, `- name: a
  action: refund
  args: {order: 1, amount: 400.00 EUR, lines: [{sku: 007, n: 1}], note: ~}
  principal: Customer/7
  at: 2026-03-20T09:00:00Z
  facts: [{node: Order/1, props: {held: true}, source: erp}]
  expect: deny
  reasons: [refunds.plus#total]
`, "- {name: b, action: refund, args: {order: 1, amount: 1 EUR}, at: 2026-03-20, expect: allow, after: [{action: refund, args: {order: 1, amount: 1 EUR}, expect: allow}]}")
	f.Fuzz(func(t *testing.T, text string) {
		pack := fstest.MapFS{}
		for name, text := range map[string]string{"schema.yaml": schemaText, "policies/p.yaml": policyText, "facts/f.jsonl": factsText, "cases/c.yaml": text} {
			pack[name] = &fstest.MapFile{Data: []byte(text)}
		}
		results, err := cases.Run(t.Context(), pack, "*")
		if refused(t, err, "cases/c.yaml", text) {
			return
		}
		for _, r := range results {
			if r.File != "cases/c.yaml" || r.Line < 1 {
				t.Fatalf("%q has a case at %s:%d", text, r.File, r.Line)
			}
		}
	})
}

// Text is read the same however it was saved, and nothing but UTF-8 comes out.
func FuzzTextEncodings(f *testing.F) {
	seeds(f, "a: é\r\nb", "\xff\xfea\x00\n\x00", "\xfe\xff\xd8\x3d", "\xef\xbb\xbf\xe9", "a\x00b\x00")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := input.ReadFile("f", strings.NewReader(text))
		if _, ours := errors.AsType[*input.Error](err); err != nil && !ours || !utf8.ValidString(file.Text) {
			t.Fatalf("%q is read as %q, %v", text, file.Text, err)
		} else if err != nil || strings.HasPrefix(file.Text, "\ufeff") {
			return
		}
		if again, err := input.ReadFile("f", strings.NewReader("\ufeff"+file.Text)); err != nil || again.Text != file.Text {
			t.Fatalf("%q is read as %q, and with a mark as %q, %v", text, file.Text, again.Text, err)
		}
	})
}
