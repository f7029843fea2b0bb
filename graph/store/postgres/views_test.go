package postgres_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/databases"
	"github.com/precept-graph/precept/internal/test/rig"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func manual(t *testing.T) string {
	text, err := os.ReadFile("../../../docs/operators/postgresql.md")
	rig.Check(t, err)
	return string(text)
}

// manualSQL returns the manual's first block of SQL that has some text.
func manualSQL(t *testing.T, having string) string {
	t.Helper()
	for _, match := range regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(manual(t), -1) {
		if strings.Contains(match[1], having) {
			return match[1]
		}
	}
	t.Fatalf("the manual has no SQL with %q", having)
	return ""
}

// An analyst has the rights that the manual gives a BI tool.
type analyst struct {
	t *testing.T
	*pgx.Conn
}

func newAnalyst(t *testing.T, db *databases.DB) analyst {
	user, url := db.NewUser()
	db.Exec(strings.ReplaceAll(manualSQL(t, "precept_reader"), "precept_reader", user))
	conn, err := pgx.Connect(t.Context(), url+"?timezone=UTC")
	rig.Check(t, err)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	return analyst{t, conn}
}

// rows returns each row as psql would show it, with | between its columns.
func (a analyst) rows(query string) []string {
	a.t.Helper()
	rows, _ := a.Query(a.t.Context(), query, pgx.QueryExecModeSimpleProtocol)
	all, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
		var columns []string
		for _, value := range row.RawValues() {
			columns = append(columns, string(value))
		}
		return strings.Join(columns, "|"), nil
	})
	rig.Check(a.t, err)
	return all
}

func (a analyst) expect(query string, want ...string) {
	a.t.Helper()
	if got := a.rows(query); !slices.Equal(got, want) {
		a.t.Errorf("%s\ngave %q\nwant %q", query, got, want)
	}
}

func (a analyst) everything() (all string) {
	for _, view := range a.rows("select viewname from pg_views where schemaname = 'precept'") {
		all += strings.Join(a.rows("select * from precept."+view), "\n")
	}
	return all
}

func TestTheViewsShowDecisionsReasonsOutcomesAndFacts(t *testing.T) {
	t.Parallel()
	db := databases.Postgres(t)
	tt := tenanttest.Open(t, open(t, db.URL).Tenant("default"), now).Refunds(1)
	a := newAnalyst(t, db)
	allowed, denied := tt.Expect(tenanttest.Refund(1, 60), tenanttest.Allow), tt.Expect(tenanttest.Refund(1, 50), tenanttest.Deny, "Buyer 1")
	_, err := tt.ReportOutcome(t.Context(), tenant.Admin(), &preceptv1.ReportOutcomeRequest{
		DecisionId: allowed.GetDecisionId(), Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED,
	})
	rig.Check(t, err)
	rig.Check(t, tt.Store.Stage(t.Context(), []store.Record{record.Fact(&storedv1.Fact{Node: "Order/uncommitted", Load: make([]byte, 12)})}))

	a.expect("select tenant, id, time, action, args, dry_run, verdict, about from precept.decisions order by revision",
		"default|"+allowed.GetDecisionId()+`|2026-06-01 00:00:00+00|refund|{"order": "1", "amount": "60.00 EUR"}|f|ALLOW|{Agent/admin,Order/1}`,
		"default|"+denied.GetDecisionId()+`|2026-06-01 00:00:00+00|refund|{"order": "1", "amount": "50.00 EUR"}|f|DENY|{Agent/admin,Order/1}`)
	a.expect("select decision_id, position, kind, code, policy, version, rule, floor from precept.reasons",
		denied.GetDecisionId()+"|1|enforced|RULE_FAILED|refunds|1|within-total|f")
	a.expect("select node, props, covers, source, as_of, valid_from, revision, file, line from precept.facts order by line",
		"|{}|{*}|erp|2026-06-01 00:00:00+00||2|facts.jsonl|1",
		`Order/1|{"buyer": "(personal)", "total": "100.00 EUR"}||erp|2026-06-01 00:00:00+00||2|facts.jsonl|2`)
	a.expect(manualSQL(t, "from precept.reasons"), "refunds|within-total|1")
	a.expect(manualSQL(t, "join precept.outcomes"), allowed.GetDecisionId()+"|60.00 EUR|SUCCEEDED")

	for _, column := range a.rows("select distinct column_name from information_schema.columns where table_schema = 'precept'") {
		if !strings.Contains(manual(t), "`"+column+"`") {
			t.Errorf("the manual lacks the column %s", column)
		}
	}
	for _, statement := range []string{"select * from precept_store.records", "delete from precept.decisions", "select precept_store.get(null)"} {
		if _, err := a.Exec(t.Context(), statement); err == nil {
			t.Errorf("a reader may run: %s", statement)
		}
	}
}

func TestTheViewsShowNoPersonalValueAndSurviveAnyText(t *testing.T) {
	t.Parallel()
	db := databases.Postgres(t)
	tt := tenanttest.Open(t, open(t, db.URL).Tenant("t"), now)
	tt.Pack(`
sources: {erp: {feeds: ["*"]}}
nodes: {Order: {title: string, buyer: {type: string, personal: true}}}
actions: {note: {effect: reversible, args: {order: Order, text: string, to: {type: string, personal: true, optional: true}}}}`,
		`{policy: notes, version: 1, permits: [note], rules: [{id: never, require: "false", because: "Private words, ${args.text} and ${args.order.buyer}"}]}`)
	const odd = `'\u0000\\u0000\"😀%s`
	tt.Facts(fmt.Sprintf(`{"node":"Order/1","props":{"title":"%s","buyer":"Private Buyer"},"source":"erp","ref":"%[1]s"}`, odd))
	for _, args := range []string{
		`{"order":"1","text":"Private text"}`, `{"order":"1","text":"","to":"Private person"}`, `{"order":"1","txet":"Private"}`, `{"Private`,
		`{"order":1e999999,"text":""}`, `{"order":"` + odd + `","text":""}`,
	} {
		tt.Expect(&preceptv1.ValidateActionRequest{Action: "note", ArgsJson: args}, tenanttest.Deny)
	}
	tt.Expect(&preceptv1.ValidateActionRequest{Action: "a\x00\n\"", Principal: "\x00", ArgsJson: `{"to":"Private"}`}, tenanttest.Deny)

	a := newAnalyst(t, db)
	if all := a.everything(); strings.Contains(all, "Private") || !strings.Contains(all, `"text": "(text)"`) {
		t.Errorf("the views show:\n%s", all)
	}
	a.expect("select props->>'title', ref from precept.facts", "'\ufffd\\u0000\"😀%s|'\ufffd\\u0000\"😀%s")
	a.expect("select count(*), min(action) from precept.decisions", "7|a\ufffd\n\"")
}
