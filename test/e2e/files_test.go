package e2e_test

import (
	"fmt"
	"io"
	"maps"
	"math/big"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func sampleFile(t *testing.T, name string) string {
	path := filepath.Join(repoRoot, "..", "shared", "files", name)
	if _, err := os.Stat(path); err != nil {
		tenanttest.Lacking(t, "this needs the sample exports beside the repository: "+err.Error())
	}
	return path
}

// A printedFact is a line that convert printed.
type printedFact struct {
	Node  string         `json:"node"`
	Edge  string         `json:"edge"`
	From  string         `json:"from"`
	To    string         `json:"to"`
	Key   string         `json:"key"`
	Props map[string]any `json:"props"`
}

type printedFacts []printedFact

// loadSample loads a file, and returns the facts that convert prints of it. It checks that a dry run
// reports some lines, and that those facts would then change nothing.
func (s *server) loadSample(name, mapName string, reports ...string) (facts printedFacts) {
	t, path := s.t, sampleFile(s.t, name)
	t.Helper()
	planned := regexp.MustCompile(` +`).ReplaceAllString(s.must("load", path, "--map", mapName, "--dry-run"), " ")
	for _, report := range reports {
		if !strings.Contains(planned, " "+report) {
			t.Errorf("%s: the dry run lacks %q:\n%s", name, report, planned)
		}
	}
	s.must("load", path, "--map", mapName)
	printed := run(t, "", "convert", path, "--map", mapName)
	o := run(t, printed.stdout, "load", "-", "--dry-run", "--server", s.address)
	if !regexp.MustCompile(`unchanged|skipped`).MatchString(o.stdout) ||
		regexp.MustCompile(`\d (added|changed|ended)`).MatchString(o.stdout) {
		t.Errorf("%s: convert differs from load: %+v %s", name, o, printed.stderr)
	}
	for line := range strings.Lines(printed.stdout) {
		var f printedFact
		if err := json.Unmarshal([]byte(line), &f); err != nil {
			t.Fatal(err)
		}
		facts = append(facts, f)
	}
	return facts
}

// countBy counts the facts about a type or an edge, grouped by a key.
func (all printedFacts) countBy(name string, by func(printedFact) any) map[string]int {
	counts := map[string]int{}
	for _, f := range all {
		if f.Edge == name || strings.HasPrefix(f.Node, name+"/") {
			counts[fmt.Sprint(by(f))]++
		}
	}
	return counts
}

func byProp(name string) func(printedFact) any {
	return func(f printedFact) any { return f.Props[name] }
}

func byEnd(f printedFact) any { return f.To }

func (all printedFacts) nodes(typ string) []string {
	return slices.Sorted(maps.Keys(all.countBy(typ, func(f printedFact) any { return f.Node })))
}

func expectFigures(t *testing.T, want string, got ...any) {
	t.Helper()
	if got := strings.TrimSpace(fmt.Sprintln(got...)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func (s *server) post(path, bearer, body string) (status int, answer string) {
	s.t.Helper()
	req, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, "http://"+s.address+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+bearer)
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = res.Body.Close() }()
	text, err := io.ReadAll(res.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return res.StatusCode, string(text)
}

// field reads one field of a node on a day.
func (s *server) field(node, name, day string) *preceptv1.Reading {
	s.t.Helper()
	var res preceptv1.GetNodeHistoryResponse
	_, answer := s.post("/precept.v1.GraphService/GetNodeHistory", token, fmt.Sprintf(`{"node":%q,"at":"%sT00:00:00Z"}`, node, day))
	if err := protojson.Unmarshal([]byte(answer), &res); err != nil {
		s.t.Fatalf("%s: %s", node, answer)
	}
	return res.GetFields()[slices.IndexFunc(res.GetFields(), func(r *preceptv1.Reading) bool { return r.GetField() == name })]
}

// afterSamples is a day after every date in the sample files.
const afterSamples = "2026-01-01"

// sum adds up a property of some nodes, and counts those in which it is above zero.
func (s *server) sum(nodes []string, name string) (sum string, positive int) {
	total := new(big.Rat)
	for _, node := range nodes {
		if n, ok := new(big.Rat).SetString(strings.TrimSuffix(s.field(node, name, afterSamples).GetValue(), " USD")); ok {
			total.Add(total, n)
			positive += n.Sign()
		}
	}
	return total.FloatString(2), positive
}

// edges returns, for each edge of a node's list on a day, its share or else "?".
func (s *server) edges(node, list, day string) (shares []string) {
	for _, e := range s.field(node, list, day).GetEvidence() {
		if e.GetRole() == preceptv1.EvidenceRole_EVIDENCE_ROLE_WINNER {
			props := e.GetFact().GetProps()
			share := "?"
			if len(props) > 0 && props[0].GetName() == "share" && props[0].GetJson() != "null" {
				share = strings.Trim(props[0].GetJson(), `"`)
			}
			shares = append(shares, share)
		}
	}
	return slices.Sorted(slices.Values(shares))
}

func TestTheSampleTablesLoadWithTheirCounts(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	s := start(t, newStorage(t))

	shop := s.loadSample("shopify-orders.csv", "shopify-orders", "LineItem 249 added", "Order 127 added", "Customer 57 added", "placed_by 122 added", "item_of 249 added")
	total, _ := s.sum(shop.nodes("Order"), "total")
	refunded, withRefunds := s.sum(shop.nodes("Order"), "refunded")
	pairs := shop.countBy("LineItem", func(f printedFact) any { return []any{strings.Split(f.Node, "/")[1], f.Props["name"]} })
	guests := slices.DeleteFunc(shop.nodes("Order"), func(order string) bool {
		return s.field(order, "placed_by", afterSamples).GetState() != preceptv1.ReadingState_READING_STATE_ABSENT
	})
	expectFigures(t, "15063.00 423.75 8 222 5", total, refunded, withRefunds, len(pairs), len(guests))

	deals := s.loadSample("salesforce-opportunity.csv", "salesforce-opportunities", "Opportunity 38 added", "opportunity_of 38 added", "User 1 added")
	amount, _ := s.sum(deals.nodes("Opportunity"), "amount")
	expectFigures(t, "7 10 8 5 6270000.00", len(deals.countBy("opportunity_of", byEnd)), len(deals.countBy("Opportunity", byProp("name"))),
		deals.countBy("Opportunity", byProp("won"))["true"], deals.countBy("Opportunity", byProp("amount"))["<nil>"], amount)

	s.loadSample("stripe-refund.json", "stripe-api", "Refund 1 added", "charge 1 added")
	stripe := s.loadSample("stripe-charge.json", "stripe-api", "Charge 1 added")
	charge := stripe.nodes("Charge")[0]
	refund := strings.Trim(s.field(charge, "refunds", afterSamples).GetValue(), "[]")
	expectFigures(t, "0 1.00 USD 0.00 USD false 1.00 USD", len(stripe.nodes("Customer")), s.field(charge, "amount", afterSamples).GetValue(),
		s.field(charge, "refunded", afterSamples).GetValue(), s.field(charge, "captured", afterSamples).GetValue(), s.field(refund, "amount", afterSamples).GetValue())
}

func TestTheSampleSanctionsLoadWithTheirCounts(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	s := start(t, newStorage(t))
	sdn := s.loadSample("ofac-sdn.csv", "ofac-sdn", "Listing 3000 added", "Program 54 added", "listed_under 3465 added")
	programs := sdn.countBy("listed_under", func(f printedFact) any { return f.From })
	maps.DeleteFunc(programs, func(_ string, n int) bool { return n == 1 })
	linked := sdn.countBy("Listing", func(f printedFact) any { return strings.Contains(fmt.Sprint(f.Props["remarks"]), "Linked To:") })
	expectFigures(t, "map[aircraft:60 individual:1558 organisation:1295 vessel:87] 2995 368 1184",
		sdn.countBy("Listing", byProp("kind")), len(sdn.countBy("Listing", byProp("name"))), len(programs), linked["true"])

	alt := s.loadSample("ofac-alt.csv", "ofac-alt", "Alias 3718 added", "alias_of 3718 added")
	named := alt.countBy("alias_of", byEnd)
	entities := len(named)
	for _, listing := range sdn.nodes("Listing") {
		delete(named, listing)
	}
	expectFigures(t, "map[aka:3645 fka:73] 1397 0", alt.countBy("Alias", byProp("kind")), entities, len(named))
}

func TestTheSampleOwnershipsLoadWithTheirHistories(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	s := start(t, newStorage(t))
	for name, want := range map[string][5]int{ // statements, entities, persons, relationships, and those open at the end
		"indirect-ownership": {6, 2, 1, 3, 3}, "joint-ownership": {7, 2, 2, 3, 3}, "fermcat": {23, 1, 3, 3, 1}, "tecido": {11, 2, 1, 2, 1},
	} {
		facts := s.loadSample("bods-"+name+".json", "bods", fmt.Sprint(want[0], " rows"), fmt.Sprint("Party ", want[1]+want[2], " added"), fmt.Sprint("interest_in ", want[3], " added"))
		persons, open := 0, 0
		for _, party := range facts.nodes("Party") {
			open += len(s.edges(party, "interest_in", afterSamples))
			if s.field(party, "kind", afterSamples).GetValue() == "person" {
				persons++
			}
		}
		expectFigures(t, fmt.Sprint(name, " ", want[2], want[4]), name, persons, open)
	}
	const fermcat, tecido = "Party/ent-93c75c87ab28f889", "Party/01B68D7633"
	for _, c := range [][4]string{
		{"Party/ad3f6c2fcc9e", "owners", afterSamples, "[60]"}, {"Party/ad3f6c2fcc9e", "indirect_owners", afterSamples, "[30]"}, {"Party/d4ab89ea169a", "owners", afterSamples, "[?]"},
		{"Party/31c55e425764", "owners", afterSamples, "[100]"}, {"Party/91b4236a7d89", "owners", afterSamples, "[50 50]"},
		{fermcat, "owners", "2019-09-10", "[]"}, {fermcat, "owners", "2022-01-21", "[50]"}, {fermcat, "owners", "2022-01-22", "[100]"},
		{"Party/per-5faa4103dee78621", "owns", "2021-04-02", "[50]"}, {"Party/per-5faa4103dee78621", "owns", "2021-04-03", "[]"},
		{tecido, "owners", "2021-09-23", "[100]"}, {tecido, "owners", "2021-09-24", "[40 60]"}, {tecido, "owners", "2022-09-20", "[40 60]"},
		{tecido, "owners", "2022-09-21", "[30 70]"}, {tecido, "voters", "2023-02-28", "[30 70]"},
		{"Party/033E84672B", "owns", "2023-03-01", "[80]"}, {tecido, "owners", "2023-03-03", "[80]"},
	} {
		expectFigures(t, strings.Join(c[:], " "), c[0], c[1], c[2], s.edges(c[0], c[1], c[2]))
	}
	expectFigures(t, "arrangement", s.field("Party/91b4236a7d89", "kind", afterSamples).GetValue())
	for day := time.Date(2019, 9, 11, 0, 0, 0, 0, time.UTC); day.Before(time.Date(2022, 1, 21, 0, 0, 0, 0, time.UTC)); day = day.AddDate(0, 0, 10) {
		on := day.Format(time.DateOnly)
		expectFigures(t, on+" [50 50]", on, s.edges(fermcat, "owners", on))
	}
}

func TestFromTheShopifyFileToAVerdict(t *testing.T) {
	t.Parallel()
	path, dir := sampleFile(t, "shopify-orders.csv"), t.TempDir()
	facts := start(t, embedded(t)).loadSample("shopify-orders.csv", "shopify-orders")
	part := facts[slices.IndexFunc(facts, func(f printedFact) bool {
		return f.Props["total"] != nil && f.Props["refunded"] != "0.00 USD" && f.Props["refunded"] != f.Props["total"]
	})]
	buyer := facts[slices.IndexFunc(facts, func(f printedFact) bool { return f.Edge == "placed_by" && f.From == part.Node })].To
	inFull := fmt.Sprintf(`{"action":"refund.issue","args":{"order":%q,"amount":%q},"principal":%q}`, part.Node, part.Props["total"], buyer)
	expect := func(o exit, status int, mentions ...string) {
		t.Helper()
		if o.status != status || slices.ContainsFunc(mentions, func(m string) bool { return !strings.Contains(o.stdout, m) }) {
			t.Errorf("got %+v, want exit status %d and %q", o, status, mentions)
		}
	}
	refunded := fmt.Sprint(part.Node, ".refunded = ", part.Props["refunded"])

	_, next, _ := strings.Cut(run(t, "", "init", dir, "--from", path).stdout, "Next:\n")
	check := strings.Fields(strings.Split(next, "\n")[0])[1:]
	expect(run(t, "", check...), 0, "ALLOW")
	check[len(check)-1] = "-"
	expect(run(t, inFull, check...), 2, fmt.Sprint("already refunded ", part.Props["refunded"]), refunded)

	s := start(t, newStorage(t), "--pack", refundsPack())
	s.must("load", path, "--map", "shopify-orders")
	expect(run(t, inFull, "check", "--server", s.address, "-"), 2, "✗ refunds.cap v4 #within-total", refunded)
}

func TestEventsOverHTTP(t *testing.T) {
	t.Parallel()
	s := start(t, newStorage(t))
	began := time.Now().Add(-time.Minute).Unix()
	event := func(second int64, refunded int) string {
		return fmt.Sprintf(`{"object":"event","id":"evt_%d","created":%[1]d,"data":{"object":`+
			`{"object":"charge","id":"ch_1","created":1,"currency":"usd","amount":900,"amount_refunded":%d,"status":"succeeded"}}}`, began+second, refunded)
	}
	for _, c := range []struct {
		path, bearer, body string
		status             int
		want               string
	}{
		{"stripe-api", token, event(20, 300), 200, `"facts":"`},
		{"stripe-api", token, event(20, 300), 200, `"skipped":true`},
		{"stripe-api?source=stripe", token, event(10, 0), 200, `"facts":"`},
		{"stripe-api", token, `{"object":"event","data":{"object":{"object":"invoice"}}}`, 200, "no fact"},
		{"stripe-api", "wrong", event(30, 0), 401, ""},
		{"stripe-api?source=strip", token, event(30, 0), 400, "no source"},
		{"stripe-api?snapshot=true", token, event(30, 0), 400, "only source"},
		{"stripe-api", token, strings.TrimSuffix(event(30, 0), "}"), 400, "event:1"},
		{"strip", token, event(30, 0), 400, "no map"},
		{"ofac-sdn", token, "{}", 400, "as_of"},
	} {
		status, answer := s.post("/events/"+c.path, c.bearer, c.body)
		if status != c.status || !strings.Contains(strings.ReplaceAll(answer, `": `, `":`), c.want) {
			t.Errorf("%s %s: got %d %s, want %d and %s", c.path, c.body, status, answer, c.status, c.want)
		}
	}
	expectFigures(t, "3.00 USD", s.field("Charge/ch_1", "refunded", time.Now().UTC().AddDate(0, 0, 1).Format(time.DateOnly)).GetValue())
}
