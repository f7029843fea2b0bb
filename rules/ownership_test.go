package rules_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const register = `
sources:
  registry: {rank: 20, feeds: ["*"], fresh_for: 30d}
  mirror:   {rank: 20, feeds: [votes]}
  customer: {rank: 10, feeds: [owns]}
nodes:
  Party: {listed: bool, kind: string, name: {type: string, personal: true, optional: true}}
edges:
  owns:
    {from: Party, to: Party, inverse: owners, merge: rank, props: &shares {
      share: {type: decimal, optional: true}, share_min: {type: decimal, optional: true}, share_max: {type: decimal, optional: true}}}
  votes: {from: Party, to: Party, inverse: voters, props: *shares}
  controls: {from: Party, to: Party, inverse: controllers}
  parent: {from: Party, to: Party, one: true, optional: true, props: {share: int}}
  secret: {from: Party, to: Party, props: {share: {type: decimal, personal: true}}}
  vague: {from: Party, to: Party, props: {share: string}}
actions:
  act: {effect: read, args: {party: Party, limit: {type: int, optional: true}}}
`

// holdings turns "x>a 50, a>t 25..75 customer" into facts. Words after the share name an edge, a source or "old".
//
// A party's first letter says what it is: x and y are listed persons, p is another person, and
// j is held jointly. Nobody knows whether u is listed, the registry was never asked about o, and
// n has not arrived. The rest are companies. The target is t, or else o.
func holdings(text string) (facts []string, target string) {
	var parties []string
	for i, holding := range strings.Split(text, ", ") {
		words := strings.Fields(holding)
		from, to, _ := strings.Cut(words[0], ">")
		edge, source, more := "owns", "registry", ""
		if least, most, band := strings.Cut(words[1], ".."); band {
			more = fmt.Sprintf(`,"props":{"share_min":%s,"share_max":%s}`, least, most)
		} else if words[1] != "?" {
			more = fmt.Sprintf(`,"props":{"share":%s}`, words[1])
		}
		for _, word := range words[2:] {
			switch word {
			case "customer", "mirror":
				source = word
			case "old":
				more += `,"as_of":"2026-01-01"`
			case "again":
				more += fmt.Sprintf(`,"key":"%d"`, i)
			default:
				edge = word
			}
		}
		facts = append(facts, fmt.Sprintf(`{"edge":%q,"from":%q,"to":%q,"valid_from":"always","source":%q%s}`, edge, from, to, source, more))
		parties = append(parties, from, to)
	}
	slices.Sort(parties)
	for _, p := range slices.Compact(parties) {
		kind, listed := "entity", fmt.Sprintf(`,"listed":%t`, p[0] == 'x' || p[0] == 'y')
		switch p[0] {
		case 'n':
			continue
		case 'u':
			kind, listed = "person", ""
		case 'x', 'y', 'p':
			kind = "person"
		case 'j':
			kind = "arrangement"
		}
		facts = append(facts, fmt.Sprintf(`{"node":"Party/%s","props":{"kind":%q%s},"valid_from":"always","source":"registry"}`, p, kind, listed))
		if kind != "person" && p[0] != 'o' {
			facts = append(facts, fmt.Sprintf(`{"covers":["*"],"of":"Party/%s","valid_from":"always","source":"registry"}`, p))
		}
	}
	facts = append(facts, `{"covers":["votes"],"valid_from":"always","source":"mirror"}`)
	if slices.Contains(parties, "t") {
		return facts, "t"
	}
	return facts, "o"
}

const usual = `ultimate: p.kind == "person", joint: p.kind == "arrangement"`

var questions = map[string]string{
	"us":      `args.party.controlledBy(p, p.listed, {shares: "owners", at_least: 50, pooled: true, ` + usual + `})`,
	"uk":      `args.party.controlledBy(p, p.listed, {shares: ["owners", "voters"], more_than: 50, pooled: false, control: "controllers", ` + usual + `})`,
	"parent":  `args.party.controlledBy(p, p.listed, {shares: "parent", more_than: decimal("50.0"), pooled: true})`,
	"25":      `args.party.ownedBy(p, p.listed, {shares: "owners", at_least: 25, ` + usual + `})`,
	">25":     `args.party.ownedBy(p, p.listed, {shares: "owners", more_than: 25, ` + usual + `})`,
	"persons": `args.party.holders(p, p.kind == "person", {shares: "owners", at_least: 25, ` + usual + `}).map(p, p.id) == ["p", "x"]`,
	"some":    `args.party.holders(p, true, {shares: "owners", at_least: 25, ` + usual + `}).exists(p, p.id == "p")`,
	"share":   `args.party.shareOf(<Party/x>, p, {shares: "owners", ` + usual + `}) == 30`,
	"plain":   `args.party.shareOf(<Party/x>, {"shares": "owners"}) == 30`,
}

func ask(t *testing.T, require, graph string) *preceptv1.ValidateActionResponse {
	t.Helper()
	facts, target := holdings(graph)
	tt := tenanttest.New(t, "2026-06-01")
	tt.Pack(register, ruleOf(1, require))
	tt.Facts(facts...)
	return tt.Ask(&preceptv1.ValidateActionRequest{Action: "act", ArgsJson: fmt.Sprintf(`{"party":%q,"limit":101}`, target)})
}

func TestOwnership(t *testing.T) {
	// Each row has a question, the holdings, the result, and texts that the cause or the paths must have.
	for _, row := range lines(`
us | x>a 50, a>t 50 | HELD | x ─50%→ a ─50%→ t
us | x>a 50, x>t 10, a>t 40 | HELD | x ─50%→ a ─40%→ t | x ─10%→ t
us | x>a 50, x>b 25, a>t 25, b>t 25 | FAILED | x ─50%→ a ─25%→ t | x ─25%→ b ─25%→ t
us | x1>t 15.2, x2>t 16.9, x3>t 17.9 | HELD | x3 ─17.9%→ t | x1 ─15.2%→ t
us | x>t 49.99999999999999999999999999999999999999 | FAILED
us | x>t 30, x>t 20 again | HELD | x ─50%→ t
us | x>t 30, x>t 30 votes, x>t ? controls | FAILED
us | x>t 25..75 | UNKNOWN | the holding x ─25–75%→ t, whose share is not exact
us | x>t 50..75 | HELD
us | x>t 25..49.9 | FAILED
us | x>a ?, a>t 60 | UNKNOWN | the holding x ─?%→ a, whose share is missing | x ─?%→ a ─60%→ t
us | x>a ?, a>t 40 | FAILED
us | x>a ?, y>a 50, a>t 40..60 | UNKNOWN | the holding a ─40–60%→ t
us | x>t ?, p>t 60 | FAILED
us | x>t ?, p>t 50 | UNKNOWN
us | x>t ?, y>t ?, p>t 51 | FAILED
us | x>t 70, p>t 60 | HELD
us | x>t ?, p1>t 60, p2>t 60 | UNKNOWN
us | x>t 45..55, p>t 60 | UNKNOWN
us | x>t 120, p>t 60 | UNKNOWN
us | x>t -5 | UNKNOWN
us | x>t 40..30 | UNKNOWN
us | p>t ? | FAILED
us | u>t 50 | UNKNOWN | whether u meets the condition, and u.listed is unknown | u ─50%→ t
us | u>t 49 | FAILED
us | u>t 30, x>t 50 | HELD
us | p>o 50 | UNKNOWN | who else holds o, and o.owners is unknown: no covers line from registry
us | p>o 60 | FAILED
us | p>o 100 customer | UNKNOWN | who else holds o
us | x>o 60 customer | HELD
us | p>o 60, x>o 70 old | UNKNOWN
us | o>t 49 | FAILED
us | o>t 30, x>t 20 | UNKNOWN | who else holds o | o ─30%→ t
us | n>t 10, p>t 30 | FAILED
us | n>t 70, p>t 60 | UNKNOWN | n is not in the graph
us | x>t 60, x>t 10 customer | HELD
us | x>t 25..75, x>t 10 customer | UNKNOWN
us | x>t ?, x>t 10 customer | UNKNOWN
us | p>t 40, x>t 60 customer | FAILED
us | a>t 60, t>a 60, x>a 40 | FAILED
us | a>t 60, t>a 40, x>a 60 | HELD
us | x>p 100, p>t 60 | HELD
us | x>j 10, p>j 90, j>t 50 | HELD | x ─10%, jointly→ j ─50%→ t
uk | x>t 50 | FAILED
uk | x>t 30, y>t 30 | FAILED | x ─30%→ t | y ─30%→ t
uk | x>t 30, x>a 51, a>t 30, y>t 40 | HELD | x ─51%→ a ─30%→ t
uk | x>t 30, x>t 30 votes | FAILED
uk | x>a 51, a>b 51 votes, b>t ? controls | HELD | x ─51%→ a ─51% votes→ b ─controls→ t
uk | x>t 40 votes, x>t 60 votes mirror | UNKNOWN | x ─40–60% votes→ t
uk | x>t 30, u>t 30 | FAILED
uk | x1>a ? controls, x2>a ? controls, x3>b 60, a>t 30, b>t 30 | FAILED
uk | x1>a ? controls, x1>b ? controls, x2>a 60, x3>b 60, a>t 30, b>t 30 | HELD | x1 ─controls→ a ─30%→ t
uk | x>t 30, o>t 30 | UNKNOWN | who else holds o
uk | x>j 50, p>j 50, j>t 100 | HELD
parent | t>a 60 parent, a>x 51 parent | HELD | x ─51%→ a ─60%→ t
parent | t>a 60 parent | FAILED
25 | x>a 50, a>t 50 | HELD | x ─50%→ a ─50%→ t
>25 | x>a 50, a>t 50 | FAILED | x ─50%→ a ─50%→ t
25 | x>a 50, x>b 50, a>t 25, b>t 25 | HELD | x ─50%→ a ─25%→ t | x ─50%→ b ─25%→ t
25 | x>t 20, y>t 20 | FAILED
25 | x>t 20..30 | UNKNOWN | the holding x ─20–30%→ t
25 | p>t 20..30 | FAILED
25 | x>a ?, a>t 24 | FAILED
25 | x>a 100, x>b 100, a>t ?, b>t ?, p>t 80 | FAILED
25 | x>t 24, a>t 50, t>a 10 | UNKNOWN | which is part of a circle | t ─10%→ a ─50%→ t
25 | x>t 23, a>t 50, t>a 10 | FAILED
25 | x>t 25, a>t 50, t>a 10 | HELD
25 | x>t 20, t>t 20 | UNKNOWN | circle
>25 | x>t 25, t>x 90 | FAILED
>25 | x>t 25, a>t 50, b>a 50, a>b 50 | FAILED
25 | a>t 20, b>a 100, a>b 100, x>b ? | FAILED
25 | p>o 76 | FAILED
25 | p>o 75 | UNKNOWN | who else holds o
25 | p>o 70, x>o 10 | UNKNOWN
25 | u>t 25 | UNKNOWN | whether u meets the condition
25 | x>j 50, p>j 50, j>t 40 | HELD
persons | x>a 50, p>a 50, a>t 60, p2>t 24 | HELD | p ─50%→ a ─60%→ t | x ─50%→ a
persons | x>t 30, p>t 30, p2>t 20..30 | UNKNOWN | p2 ─20–30%→ t
some | p>t 30, p2>t 20..30 | HELD
share | x>a 50, a>t 40, x>t 10, p>t ? | HELD
share | x>t 30..31 | UNKNOWN
share | x>a 50, p>t 100 | FAILED
share | x>a 50, p>o 80, o>t 1 | UNKNOWN | who else holds o
plain | x>t 30, a>t 70 | HELD
plain | x>t 30, p>t 70 | UNKNOWN | who else holds p
`) {
		c := strings.Split(row, " | ")
		got := strings.ReplaceAll(outcome(ask(t, questions[c[0]], c[1])), "Party/", "")
		if !strings.HasPrefix(got, c[2]) || slices.ContainsFunc(c[3:], func(want string) bool { return !strings.Contains(got, want) }) {
			t.Errorf("%s\n\tgave %s", row, got)
		}
	}
}

// chain returns holdings from x to t through n companies. Each holds a share of the next.
func chain(n int, share, last string) string {
	text := "x>c0 " + share
	for i := 1; i < n; i++ {
		text += fmt.Sprintf(", c%d>c%d %s", i-1, i, share)
	}
	return fmt.Sprintf("%s, c%d>t %s", text, n-1, last)
}

func TestALongChainIsExactAsFarAsItsDigitsGoAndThenBounded(t *testing.T) {
	const (
		share = `args.party.shareOf(<Party/x>, {shares: "owners"})`
		above = `args.party.ownedBy(p, p.listed, {shares: "owners", more_than: 25, ` + usual + `})`
	)
	for _, c := range [][3]string{
		{share + strings.Repeat(" * 1024", 10) + " == 100", chain(100, "50", "100"), "HELD"},
		{share + " > 0", chain(300, "99.9", "100"), "UNKNOWN Party/t.shareOf(Party/x by owners) is unknown: it turns on digits"},
		{above, chain(300, "99.9", "33.76"), "HELD"}, // 0.999^300 is 0.740707…
		{above, chain(300, "99.9", "33.75"), "FAILED"},
		{above, chain(300, "100", "25"), "FAILED"},
		{above, chain(300, "10", "50") + ", x>t 25", "UNKNOWN"}, // over by 10^-300, which must not be rounded away
		{questions["us"], chain(300, "50", "50"), "HELD | Party/x ─50%→ Party/c0"},
	} {
		if got := outcome(ask(t, c[0], c[1])); !strings.HasPrefix(got, c[2]) || len(got) > 1000 {
			t.Errorf("%s on %.40s…\n\tgave %s", c[0], c[1], got)
		}
	}
}

func TestALargeWalkRecordsItsProofAndLeavesOtherRulesTheirFacts(t *testing.T) {
	graph := "x>a 50, a>t 50"
	for i := range 400 {
		graph += fmt.Sprintf(", c%d>b 0.1", i)
	}
	res := ask(t, `args.party.kind == "entity" && `+questions["us"]+` && <Party/c7>.kind == "entity"`, graph+", b>t 10")
	var got []string
	for _, r := range res.GetTrace().GetPolicies()[0].GetRules()[0].GetFacts() {
		got = append(got, fmt.Sprint(r.GetQuery(), r.GetNode(), " ", r.GetField(), " ", r.GetValue(), " ", len(r.GetEvidence()), " ", r.GetOmitted() > 400))
	}
	for _, want := range []string{
		"Party/t.controlledBy(at least 50% by owners, pooled)  true 2 true", "Party/x listed true 1 false", "Party/t kind entity 1 false", "Party/c7 kind entity 1 false",
	} {
		if !slices.Contains(got, want) || len(got) > 6 || len(res.GetTrace().GetReadings()) > 3 {
			t.Errorf("want %q among only a few readings, and got %q", want, got)
		}
	}
}

func TestManyListedPartiesOverOneGroupAreTriedSinglyWithinTheLimit(t *testing.T) {
	tenanttest.Slow(t)
	graph := "y>t 30, " + chain(3000, "100", "30")
	for i := range 3000 {
		graph += fmt.Sprintf(", x%d>c0 ? controls", i)
	}
	if got := outcome(ask(t, questions["uk"], graph)); !strings.HasPrefix(got, "FAILED") {
		t.Errorf("got %.200s", got)
	}
}

// A counter counts the scans of a store.
type counter struct {
	store.Store
	scans atomic.Int64
}

func (c *counter) Scan(ctx context.Context, ranges ...store.Range) iter.Seq2[store.Record, error] {
	c.scans.Add(1)
	return c.Store.Scan(ctx, ranges...)
}

func TestEachLevelIsFetchedInOneScan(t *testing.T) {
	graph := "x>t 1"
	for i := range 50 {
		graph += fmt.Sprintf(", a%d>t 1, b%[1]d>a%[1]d 60, p%[1]d>b%[1]d 60, t>c%[1]d 1, c%[1]d>d%[1]d 1, d%[1]d>e%[1]d 1", i)
	}
	facts, _ := holdings(graph)
	for _, require := range []string{"!" + questions["us"], `args.party.reachable("owns").size() == 150`} {
		s := &counter{Store: tenanttest.NewStore(t)}
		tt := tenanttest.Open(t, s, "2026-06-01")
		tt.Pack(register, ruleOf(1, require))
		tt.Facts(facts...)
		s.scans.Store(0)
		tt.Expect(&preceptv1.ValidateActionRequest{Action: "act", ArgsJson: `{"party":"t"}`}, tenanttest.Allow)
		if scans := s.scans.Load(); scans < 3 || scans > 8 {
			t.Errorf("%s took %d scans for three levels", require, scans)
		}
	}
}

func TestATraversalThatReachesItsLimitIsUnknown(t *testing.T) {
	// The condition is false of everyone, and costs over a million steps each time.
	const costly = `cel.bind(s, lists.range(999).map(n, "0123456789").join(),
		args.party.controlledBy(p, lists.range(999).exists(n, s + s == ""), {shares: "owners", at_least: 50, pooled: true, ` + usual + `}))`
	for require, want := range map[string]string{
		costly:                            "UNKNOWN Party/t.controlledBy(at least 50% by owners, pooled) is unknown: the traversal reached its limit",
		costly + " || " + questions["us"]: "HELD",
		"lists.range(3).exists(i, " + costly + ") || " + questions["us"]: "UNKNOWN",
	} {
		if got := outcome(ask(t, require, chain(60, "100", "100"))); !strings.HasPrefix(got, want) {
			t.Errorf("%s\n\tgave %s", require, got)
		}
	}
}

func TestAThresholdThatIsNoPercentageIsUnknown(t *testing.T) {
	got := outcome(ask(t, `args.party.ownedBy(p, true, {shares: "owners", at_least: args.limit})`, "x>t 100"))
	if !strings.HasPrefix(got, "UNKNOWN a threshold is a percentage") {
		t.Errorf("got %s", got)
	}
}

func TestAMistakeInAnOwnershipQuestionIsRefusedOnLoad(t *testing.T) {
	for _, row := range lines(`
controlledBy(p, p.listed, {shares: "owners", at_least: 50}) | controlledBy needs pooled: true
controlledBy(p, p.listed, {shares: "owners", at_least: 50, pooled: p.listed}) | controlledBy needs pooled: true
controlledBy(p, p.listed, {shares: "owners", pooled: true}) | needs one threshold
controlledBy(p, p.listed, {shares: "owners", at_least: 50, more_than: 50, pooled: true}) | needs one threshold
controlledBy(p, p.listed, {shares: "owners", at_least: 50, pooled: true, control: "owners"}) | "owners" is named twice
controlledBy(p, p.listed, {shares: "owners", at_least: 50, pooled: true, control: "controller"}) | did you mean "controllers"?
controlledBy(p, p.listed) | controlledBy does not take this number of arguments
ownedBy(p, p.listed, {at_least: 25}) | needs the edge that leads to a party's holders
ownedBy(p, p.listed, {shares: "owners", at_lest: 25}) | ownedBy has no term "at_lest"; it takes shares
ownedBy(p, p.listed, {shares: "owners", at_least: 25, at_least: 5}) | at_least is given twice
ownedBy(p, p.listed, {shares: "owners", at_least: 25, pooled: true}) | no term "pooled"
ownedBy(p, p.listed, {shares: ["owners", "voters"], at_least: 25}) | name one edge here
ownedBy(p, p.listed, {shares: args.party.id, at_least: 25}) | written out in quotes
ownedBy(p, p.listed, "owners") | needs its terms written out
ownedBy(p.id, true, {shares: "owners", at_least: 25}) | a name that stands for each holder
ownedBy(p, p.lsted, {shares: "owners", at_least: 25}) | did you mean "listed"?
ownedBy(p, p.kind, {shares: "owners", at_least: 25}) | must be true or false, but its type is string
ownedBy(p, p.name == "a", {shares: "owners", at_least: 25}) | may not be made from a personal value
ownedBy(p, true, {shares: "owners", at_least: 25, joint: has(p.name)}) | may not be made from a personal value
ownedBy(p, true, {shares: "owners", at_least: args.party.name.size()}) | may not be made from a personal value
ownedBy(p, true, {shares: "owners", at_least: 0}) | a threshold is a percentage
ownedBy(p, true, {shares: "owners", more_than: 100}) | a threshold is a percentage
ownedBy(p, true, {shares: "owners", at_least: "25"}) | a threshold is an int or a decimal
ownedBy(p, true, {shares: "owners", at_least: 25.5}) | no binary floats
ownedBy(p, true, {shares: "owners", at_least: p.id.size()}) | there is no name "p"
ownedBy(p, true, {shares: "controllers", at_least: 25}) | the edge controls has no share, share_min or share_max
ownedBy(p, true, {shares: "secret", at_least: 25}) | the share of the edge secret is personal
ownedBy(p, true, {shares: "vague", at_least: 25}) | is of type string; make it a decimal
shareOf("x", {shares: "owners"}) > 0 | needs a node to look for
owners.ownedBy(p, true, {shares: "owners", at_least: 25}) | list(Party)
`) {
		require, want, _ := strings.Cut(row, " | ")
		_, err := tenanttest.New(t, "2026-06-01").TryPack(map[string]string{"schema.yaml": register, "policies/p.yaml": ruleOf(1, "args.party."+require)})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "policies/p.yaml:6:") {
			t.Errorf("%s\n\tgave %v", row, err)
		}
	}
}
