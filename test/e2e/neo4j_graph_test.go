package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// helpDeskPack is a help desk, whose rules read an inverse edge and an index, and whose data is partly personal.
func helpDeskPack(t *testing.T) string {
	return files{
		"schema.yaml": `sources:
  erp: {rank: 10, feeds: ["*"]}
nodes:
  Queue: {title: string, size: {type: int, optional: true}, staffed: {type: bool, optional: true}}
  Ticket:
    status: {type: string, indexed: true}
    caller: {type: string, personal: true, optional: true}
    phone: {type: int, personal: true, optional: true}
edges:
  waits_in: {from: Ticket, to: Queue, inverse: tickets}
actions:
  queue.close:
    effect: reversible
    args: {queue: Queue, why: {type: string, optional: true}, contact: {type: string, personal: true, optional: true}}
  queue.rename: {effect: reversible, args: {queue: Queue, title: string}}
  ticket.touch: {effect: reversible, args: {ticket: Ticket}}
`,
		"policies/desk.yaml": `policy: desk
version: 1
permits: [queue.close]
rules:
  - id: empty
    require: args.queue.tickets.all(t, !t.?caller.hasValue())
    because: Still waiting are ${args.queue.tickets.map(t, t.?caller.orValue(""))}.
  - id: calm
    require: size(find("Ticket", "status", args.queue.title)) == 0
    because: A ticket is filed under its title.
---
{policy: touching, version: 1, permits: [ticket.touch], rules: [{id: ask, require: "false", else: review, because: Ask first.}]}
`,
		"facts/desk.jsonl": `{"covers":["*"],"valid_from":"always","source":"erp"}
{"node":"Queue/waiting","props":{"title":"none","size":3,"staffed":true},"source":"erp"}
{"node":"Queue/found","props":{"title":"urgent"},"source":"erp"}
{"node":"Queue/free","props":{"title":"none"},"source":"erp"}
{"node":"Ticket/1","props":{"status":"urgent","caller":"Private Caller","phone":5550123456},"source":"erp"}
{"edge":"waits_in","from":"Ticket/1","to":"Queue/waiting","source":"erp"}
`,
	}.write(t)
}

func jsonOf(t *testing.T, v map[string]any) string {
	text, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func closing(args string) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: "queue.close", ArgsJson: args}
}

// checkHelpDesk checks the rules that read the help desk's inverse edge and its index.
func (s *server) checkHelpDesk() {
	s.t.Helper()
	s.ask(closing(`{"queue":"free"}`), allow)
	s.ask(&preceptv1.ValidateActionRequest{Action: "queue.rename", ArgsJson: `{"queue":"free","title":"Public"}`}, deny)
	for queue, want := range map[string]string{"waiting": "Private Caller", "found": "filed under its title"} {
		if reasons := fmt.Sprint(s.ask(closing(`{"queue":"`+queue+`"}`), deny).GetReasons()); !strings.Contains(reasons, want) {
			s.t.Errorf("closing %s gave %s, want %q", queue, reasons, want)
		}
	}
}

// touchTicket takes one action of a task through its review, its permit and its outcome.
func (s *server) touchTicket() {
	t := s.t
	t.Helper()
	s.must("grant", "bot", "--role", "agent", "--action", "ticket.touch")
	task, err := s.access.CreateTaskCredential(t.Context(), &preceptv1.CreateTaskCredentialRequest{Agent: "bot", Task: "tidy", Actions: []string{"ticket.touch"}})
	if err != nil {
		t.Fatal(err)
	}
	req := &preceptv1.ValidateActionRequest{Action: "ticket.touch", ArgsJson: `{"ticket":"1"}`, WantPermit: true}
	asked, err := s.ValidateAction(as(t.Context(), task.GetToken()), req)
	if err != nil {
		t.Fatal(err)
	}
	req.ReviewId = asked.GetReviewId()
	s.must("review", "approve", req.GetReviewId())
	allowed, err := s.ValidateAction(as(t.Context(), task.GetToken()), req)
	if err != nil {
		t.Fatal(err)
	}
	s.must("redeem", allowed.GetPermit(), "--action", req.GetAction(), "--args", req.GetArgsJson())
	s.must("outcome", allowed.GetDecisionId(), "succeeded", "--cost", "0.25 EUR", "--record", "note-1")
}

func TestNeo4jKeepsUsersTextAsText(t *testing.T) {
	t.Parallel()
	const (
		printable = "'\"`\\}) SET n:Injected WITH n MATCH (m {tenant: $tenant}) RETURN m // \\u0027 %s é😀\uffee"
		anything  = printable + "\x00\x1f\n\u2028"
	)
	where := onNeo4j(t)
	s, a := start(t, where, "--pack", helpDeskPack(t)), analystOf(t, where)
	name := strings.ReplaceAll(printable, "/", "") + ".jsonl"
	s.must("load", filepath.Join(files{name: strings.Join([]string{
		jsonOf(t, params{"node": "Queue/" + printable, "props": params{"title": anything}, "source": "erp", "ref": anything}),
		jsonOf(t, params{"node": "Ticket/" + printable, "props": params{"status": anything, "caller": "Private"}, "source": "erp"}),
		jsonOf(t, params{"edge": "waits_in", "from": "Ticket/" + printable, "to": "Queue/" + printable, "key": printable, "source": "erp"}),
	}, "\n")}.write(t), name))

	args := jsonOf(t, params{"queue": printable, "why": anything})
	both := s.ask(closing(args), deny)
	if len(both.GetReasons()) != 2 {
		t.Errorf("the inverse edge and the index should each find the ticket: %v", both.GetReasons())
	}
	unknown := s.ask(&preceptv1.ValidateActionRequest{Action: anything, Principal: anything, IdempotencyKey: anything}, deny)
	if list, err := s.ListDecisions(t.Context(), &preceptv1.ListDecisionsRequest{Action: anything}); err != nil || len(list.GetDecisions()) != 1 {
		t.Errorf("listing by the action gave %v, %v", list, err)
	}

	a.expect(`MATCH (d:Decision {tenant: $tenant, id: $id})-[:ABOUT]->(e:Entity)<-[:OF]-(f:Fact)-[:LOADED_IN]->(l:Load)
		MATCH (e)<-[:TO]-(edge:Fact)-[:FROM]->(from:Entity)
		RETURN e.id, f.prop_title, f.ref, l.file ENDS WITH $file, edge.edge_key, from.ref, d.args CONTAINS 'SET n:Injected'`,
		params{"id": both.GetDecisionId(), "file": name}, fmt.Sprint([]any{printable, anything, anything, true, printable, "Ticket/" + printable, true}))
	a.expect(`MATCH (d:Decision {tenant: $tenant, id: $id})-[:OF_ACTION]->(a:Action) RETURN d.action, d.principal, a.name`,
		params{"id": unknown.GetDecisionId()}, fmt.Sprint([]any{anything, anything, anything}))
	a.expect("MATCH (n:Injected) RETURN n", nil)
	s.must("verify")
}

func TestNeo4jShowsNoPersonalValue(t *testing.T) {
	t.Parallel()
	where := onNeo4j(t)
	s, a := start(t, where, "--pack", helpDeskPack(t)), analystOf(t, where)
	s.checkHelpDesk()
	s.ask(closing(`{"queue":"free","why":"Public","contact":"Private Contact"}`), allow)
	s.ask(closing(`{"queue":"free","contact":["Private Contact"]}`), deny)
	s.ask(closing(`{"queue":"free","contatc":"Private Contact"}`), deny)
	s.ask(closing(`{"queue":"gone","contact":"Private Contact"}`), deny)
	s.ask(closing(`{"contact":"Private Contact"`), deny)
	s.ask(&preceptv1.ValidateActionRequest{Action: "queue.clsoe", ArgsJson: `{"contact":"Private Contact"}`}, deny)

	var shown string
	for _, r := range a.records(ofTenant+"RETURN n.label, n {.*, body: null}, [(n)-[l]->() | properties(l)], n.body", nil) {
		text := fmt.Sprint(r.Values[:3])
		if r.Values[0] != "Personal" {
			body, _ := r.Values[3].([]byte)
			text += string(body)
		}
		shown += text
		if strings.Contains(text, "Private") || strings.Contains(text, "5550123456") {
			t.Errorf("a node shows %q", text)
		}
	}
	for _, want := range []string{"prop_caller:(personal)", "prop_phone:(personal)", "prop_status:urgent", `"why":"(text)"`, `"title":"Public"`} {
		if !strings.Contains(shown, want) {
			t.Errorf("no node shows %s", want)
		}
	}
}

// tableRows returns the cells of the manual's table that has a heading.
func tableRows(t *testing.T, heading string) (rows [][]string) {
	_, rest, _ := strings.Cut(neo4jManual(t), heading+"\n")
	table, _, _ := strings.Cut(rest, "\n\n")
	for _, line := range strings.Split(table, "\n")[1:] {
		rows = append(rows, strings.Split(line, "|")[1:])
	}
	if len(rows) == 0 {
		t.Fatalf("the manual has no table %s", heading)
	}
	return rows
}

// quoted returns the words in backticks that have a pattern.
func quoted(cell, pattern string) (words []string) {
	for _, match := range regexp.MustCompile("`("+pattern+")`").FindAllStringSubmatch(cell, -1) {
		words = append(words, match[1])
	}
	return words
}

// livePack writes a pack with a sources file, by which a line, and the exchange that it is on, are read from an API.
func livePack(t *testing.T) string {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, `{"id":"1","exchange":"north"}`)
	}))
	t.Cleanup(api.Close)
	return files{
		"schema.yaml": `{sources: {network: {feeds: [Line, Exchange, wired_to]}}, nodes: {Line: , Exchange: }, edges: {wired_to: {from: Line, to: Exchange, one: true}},
  actions: {line.test: {effect: read, args: {line: Line}}}}`,
		"policies/lines.yaml": "{policy: lines, version: 1, permits: [line.test]}",
		"maps/lines.yaml": `{map: lines, source: network, columns: {id: , exchange: },
  facts: [{node: {Line: row.id}}, {edge: wired_to, from: {Line: row.id}, to: {Exchange: row.exchange}}]}`,
		"sources.yaml": `network: {http: "` + api.URL + `", timeout: 30s, read: {Line: {get: "/lines/{id}", map: lines}}}`,
	}.write(t)
}

func TestNeo4jHoldsTheManualsGraphAlsoAfterAMove(t *testing.T) {
	t.Parallel()
	where := onNeo4j(t)
	live := livePack(t)
	s := start(t, where, "--pack", refundsPack(), "--pack", helpDeskPack(t), "--pack", live, "--sources", filepath.Join(live, "sources.yaml"))
	a := analystOf(t, where)
	schema, err := os.ReadFile(filepath.Join(refundsPack(), "schema.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	s.must("load", files{
		"schema.yaml":       string(schema),
		"policies/old.yaml": "{policy: old, version: 1, valid_from: 2001-01-01, valid_to: 2002-01-01, restricts: [refund.issue]}",
		"policies/new.yaml": "{policy: new, version: 1, shadow: true, restricts: [refund.issue], rules: [{id: never, require: 'false'}]}",
		"facts/keyed.jsonl": `{"edge":"holds","from":"Customer/14","to":"Entitlement/basic","key":"card 9","source":"erp"}`,
	}.write(t))
	decideRefunds(s)
	s.checkHelpDesk()
	s.touchTicket()
	s.ask(&preceptv1.ValidateActionRequest{Action: "line.test", ArgsJson: `{"line":"1"}`}, allow)
	for second := range 3 { // the repeats of a covers line are heartbeats
		asOf := time.Now().Add(time.Duration(second-3) * time.Second).Format(time.RFC3339)
		line := `{"covers":["Queue"],"valid_from":"always","as_of":"` + asOf + `","source":"erp"}`
		s.must("load", filepath.Join(files{"covers.jsonl": line}.write(t), "covers.jsonl"))
	}
	s.must("observe", "refund.issue")
	s.ask(refundFor(7, 1001, "10.00 EUR", ""), allow)
	s.must("stop", "action", "queue.close")
	s.ask(closing(`{"queue":"free"}`), deny) // before it is linked to its queue
	s.backUp()                               // which is a look at personal values

	const label, property, relationship = `[A-Z][a-z]\w+`, `[a-z_]+`, `[A-Z_]+`
	for _, row := range tableRows(t, "| Label | Properties |") {
		for _, label := range quoted(row[0], label) {
			has := a.rows(ofTenant+"AND $label IN labels(n) UNWIND keys(n) AS key RETURN DISTINCT key", params{"label": label})
			for _, name := range append(quoted(row[1], property), "tenant") {
				if !slices.Contains(has, "["+name+"]") {
					t.Errorf("no %s has %s, only %s", label, name, has)
				}
			}
		}
	}
	links := a.rows(ofTenant+"MATCH (n)-[l]->(m) UNWIND labels(n) AS from UNWIND labels(m) AS to RETURN DISTINCT from, type(l), to", nil)
	for _, row := range tableRows(t, "| From | Relationship | To |") {
		types, ends := quoted(row[1], relationship), quoted(row[2], label)
		for i, typ := range types {
			if want := fmt.Sprint([]string{quoted(row[0], label)[0], typ, ends[min(i, len(ends)-1)]}); !slices.Contains(links, want) {
				t.Errorf("the graph has no %s", want)
			}
		}
	}
	a.expect(ofTenant+"MATCH (n)-[l:READ|ABOUT]->() RETURN DISTINCT type(l) AS type, keys(l) ORDER BY type", nil, "[ABOUT [at]]", "[READ []]")
	a.expect(ofTenant+"MATCH (n)-[:READ|GOVERNED_BY|SUPERSEDES|LOADED_IN]->(m) WHERE m.body IS NULL RETURN m.key", nil)
	a.expect(ofTenant+"AND n.prop_size = 3 RETURN n.prop_staffed = true, n.as_of > datetime('2020-01-01')", nil, "[true true]")

	away, back := embedded(t), onNeo4j(t)
	restore(t, s.backUp(), away)
	restore(t, start(t, away).backUp(), back)
	was, is := a.graph(), analystOf(t, back).graph()
	changed := slices.DeleteFunc(slices.Clone(is), func(node string) bool { return slices.Contains(was, node) })
	if len(is) != len(was)+5 || len(changed) > 6 { // the second backup adds a look; each restore adds two entries, and moves the tenant's head
		t.Errorf("the graph had %d nodes and has %d; these are new:\n%s", len(was), len(is), strings.Join(changed, "\n"))
	}
}
