package console_test

import (
	"encoding/csv"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	// hostileID is all that an id may have: markup, a formula, and what ends a path or a query.
	hostileID = "=cmd()\"'></title></textarea><script>x()</script>/../?a=b&c#%"
	hostile   = hostileID + "\u202e\x1b[2J\u009b\a\r\u2066\u2028;@SUM(1)"
)

// inJSON returns a text as a string of JSON, which is one of YAML too.
func inJSON(text string) string {
	return strings.NewReplacer(`\x1b`, `\u001b`, `\a`, `\u0007`).Replace(strconv.QuoteToASCII(text))
}

func hostilePolicy(version, limit int) string {
	return fmt.Sprintf(`
policy: marked
version: %d
valid_from: always
restricts: [refund]
cites: %[3]s
rules:
  - id: label
    require: args.order.?label.orValue("") == "" || args.amount <= money("%[2]d.00 EUR")
    else: review
    because: %[4]s
    remedy: %[3]s
`, version, limit, inJSON(hostile), inJSON(hostile+" ${args.order.label} ${args.note}"))
}

// hostileShop has the text wherever somebody can put one.
func hostileShop(t *testing.T) *shop {
	s := newShop(t)
	s.Pack(shopSchema, hostilePolicy(1, 10)+"---"+hostilePolicy(2, 5))
	order, customer, text := inJSON("Order/"+hostileID), inJSON("Customer/"+hostileID), inJSON(hostile)
	s.Facts(
		`{"node":`+customer+`,"props":{"name":`+text+`},"valid_from":"always","source":"erp"}`,
		`{"node":`+order+`,"props":{"total":"100.00 EUR","label":`+text+`},"valid_from":"always","source":"erp","ref":`+text+`}`,
		`{"edge":"placed_by","from":`+order+`,"to":`+customer+`,"valid_from":"always","source":"erp"}`)
	ask := func(euros int) string {
		args := fmt.Sprintf(`{"order":%s,"amount":"%d.00 EUR","note":%s}`, order, euros, text)
		return must(t, s.ValidateAction, s.agent, &v1.ValidateActionRequest{Action: "refund", ArgsJson: args}).GetDecisionId()
	}
	ask(3)
	must(t, s.AnswerReview, tenant.Admin(), &v1.AnswerReviewRequest{ReviewId: ask(20), Reject: true, Note: hostile})
	ask(30)
	for _, req := range []*v1.ValidateActionRequest{
		{Action: hostileID, ArgsJson: "{" + text + ":" + text + "}", Principal: hostileID},
		{Action: "refund", ArgsJson: hostile},
		{Action: "refund", ArgsJson: " +1"},
	} {
		must(t, s.ValidateAction, tenant.Admin(), req)
	}
	s.Facts(`{"node":` + order + `,"props":{"total":"1.00 EUR","label":` + text + `},"valid_from":"always","source":"erp"}`) // for the look-back
	must(t, s.SetSwitch, tenant.Admin(), &v1.SetSwitchRequest{Switch: &v1.Switch{Kind: "agent", Target: "ours-bot", Stop: true, Reason: hostile}})
	must(t, s.SetMode, tenant.Admin(), &v1.SetModeRequest{Actions: []string{"refund"}, Observe: true, Reason: hostile})
	s.propose(hostilePolicy(3, 1))
	return s
}

const ownScript = `<script type="module" src="/console/static/`

var obeyed = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x{9f}\x{202a}-\x{202e}\x{2066}-\x{2069}\x{2028}\x{2029}]`)

func TestHostileTextStaysTextOnEveryPage(t *testing.T) {
	s := hostileShop(t)
	v := serve(t, s).as(s.grantRole("boss", "admin"))
	shown := map[string]bool{}
	look := func(a answer) {
		if a.status != 200 && a.status != 303 {
			t.Errorf("%s: got %d %.300s", a.what, a.status, a.text())
		}
		if !strings.HasPrefix(a.header.Get("Content-Type"), "text/html") {
			return
		}
		if found := obeyed.FindString(a.body); found != "" || strings.Count(a.body, "<script") != strings.Count(a.body, ownScript) || strings.Contains(a.body, `"'>`) || strings.Contains(a.body, "ZgotmplZ") {
			t.Errorf("%s has markup of the text's, a broken address, or the character %q", a.what, found)
		}
		if strings.Contains(a.text(), `<script>x()</script>/`) {
			shown[regexp.MustCompile(`^GET /console/[a-z-]*/?`).FindString(a.what)] = true
		}
	}
	v.crawl("/console/", look)
	look(v.get("/console/look-back?since=2026-01-01"))
	look(v.get("/console/decisions?action=" + url.QueryEscape(hostile)))
	look(v.get("/console/decisions?entity=" + url.QueryEscape(hostileID+"x")))
	for page := range strings.FieldsSeq("overview decisions decisions/ entity reviews policies policies/ proposals/ backtest look-back rollout") {
		if !shown["GET /console/"+page] {
			t.Errorf("the text never reached %s, so that page was not tested", page)
		}
	}
}

func TestHostileTextStaysTextInTheExport(t *testing.T) {
	s := hostileShop(t)
	a := serve(t, s).as(s.grantRole("ana", "analyst")).get("decisions.csv").is(200)
	if found := obeyed.FindString(a.body); found != "" {
		t.Errorf("the export has the character %q", found)
	}
	formula := regexp.MustCompile(`^[\s"]*[-=+@]`)
	for _, comma := range []rune{',', ';'} { // as a spreadsheet reads it in one country, or in another
		in := csv.NewReader(strings.NewReader(a.body))
		in.Comma = comma
		in.LazyQuotes = true
		in.FieldsPerRecord = -1
		rows, err := in.ReadAll()
		if err != nil || comma == ',' && len(rows) != 7 {
			t.Fatalf("got %d rows: %v", len(rows), err)
		}
		for _, row := range rows {
			for _, cell := range row {
				if formula.MatchString(cell) {
					t.Errorf("the cell %q is a formula", cell)
				}
			}
		}
	}
	for _, kept := range []string{`"'=cmd()`, `\u001b[2J`, `;'@SUM(1)`, `' +1`} {
		if !strings.Contains(a.body, kept) {
			t.Errorf("the export lacks %s", kept)
		}
	}
}
