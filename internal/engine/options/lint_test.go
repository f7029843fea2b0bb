package options_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/options"
)

func TestLint(t *testing.T) {
	const holds, fails, applies, split = "can never hold", "can never fail", "never applies", "two smaller"
	for rules, want := range map[string]string{
		`require: args.amount > money("100 EUR") && args.amount < money("50 EUR")`:                    holds,
		`require: args.n > 5 && args.n < 6`:                                                           holds,
		`require: args.why == "late" && args.why == "broken"`:                                         holds,
		`require: args.order.open && !args.order.open`:                                                holds,
		`require: args.order.total < args.order.total`:                                                holds,
		`require: 'args.n > 3 && args.n < 2 && args.order.paid_with.size() > 0'`:                      holds,
		`when: args.n > 10, require: args.n < 5`:                                                      holds,
		`require: args.amount >= money("0 EUR")`:                                                      fails,
		`require: args.n > 5 || args.n < 9`:                                                           fails,
		`require: args.why != "late" || args.why != "broken"`:                                         fails,
		`require: 'args.why in ["late", "broken"]'`:                                                   fails,
		`require: today > date("2020-01-01") || today < date("2021-01-01")`:                           fails,
		`when: args.n > 10, require: args.n > 5`:                                                      fails,
		`when: args.n > 10 && args.n < 5, require: args.order.open`:                                   applies,
		`require: args.amount <= money("75 EUR"), else: review`:                                       split,
		`require: args.amount * 10 <= args.order.total, else: review`:                                 split,
		`when: args.amount > money("75 EUR"), require: "false", else: review`:                         split,
		`require: args.amount <= money("75 EUR"), else: review}, ` + withinTotal[:len(withinTotal)-1]: split,

		`require: "false"`:                                                            "",
		`require: args.rush != null`:                                                  "",
		`when: args.rush == null, require: args.order.open`:                           "",
		`require: 'args.?rush.hasValue()'`:                                            "",
		`require: args.order.total >= money("0 EUR")`:                                 "", // a fact may be negative
		`require: args.n >= 0`:                                                        "",
		`require: today < date("2999-01-01")`:                                         "",
		`require: args.order.placed_by == principal`:                                  "",
		`require: args.order.id == "1"`:                                               "",
		`require: 'has(args.note)'`:                                                   "",
		`require: args.note.size() < 5`:                                               "",
		`require: args.amount <= args.order.total`:                                    "",
		`require: args.n * args.n == 49`:                                              "",
		`require: 'principal.orders[0].open && !principal.orders[1].open'`:            "",
		`require: 'prior(args.order, "refund").size() == 0'`:                          "",
		`require: args.n <= 3, else: review`:                                          "", // nothing says that n adds up
		`require: args.amount >= money("5 EUR"), else: review`:                        "",
		`require: args.order.refunded + args.amount <= money("75 EUR"), else: review`: "",
		`require: 'prior(args.order, "refund").sum(d, d.args.amount) + args.amount <= money("75 EUR")', else: review`: "",
		`require: args.amount <= money("75 EUR"), else: confirm, because: Sure`:                                       "",
	} {
		pack, err := ingest.ParsePack([]ingest.File{
			ingest.TextFile("schema.yaml", fmt.Sprintf(shopSchema, ", n: int, rush: {type: bool, nullable: true}, why: {type: string, enum: [late, broken]}")),
			ingest.TextFile("policies/p.yaml", "{policy: p, version: 1, permits: [refund], rules: [{id: r, "+rules+"}]}"),
		})
		if err != nil {
			t.Fatal(rules, err)
		}
		s, _ := schema.New(pack.Schema)
		got := options.Lint(s, pack.Policies, 0)
		if len(got) != min(1, len(want)) || want != "" && !strings.Contains(got[0], want) || want != "" && !strings.HasPrefix(got[0], "policies/p.yaml:1:") {
			t.Errorf("%s: got %q, want %q", rules, got, want)
		}
	}
}
