package console

import (
	"bytes"
	"encoding/csv"
	"log/slog"
	"mime"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/precept-graph/precept/internal/base/input"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func (v *visit) attach(name, mediaType string) {
	v.w.Header().Set("Content-Type", mediaType)
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

func (v *visit) evidence() error {
	res, err := v.api.ExportDecision(v.ctx, &v1.ExportDecisionRequest{DecisionId: v.r.PathValue("id")})
	if err != nil {
		return err
	}
	v.attach(res.GetFileName(), "application/octet-stream")
	_ = v.write(res.GetBundle()) // it fails only when the client has gone
	return nil
}

// exportDecisions writes all that the filter matches, a page at a time.
func (v *visit) exportDecisions() error {
	req, choices, err := v.filter()
	if err != nil {
		return err
	} else if choices != nil {
		return invalid("entity: %s is not the id of just one entity. Pick one in the list of decisions.", input.Quote(req.GetNode()))
	}
	req.PageSize = 1000
	res, err := v.api.ListDecisions(v.ctx, req)
	if err != nil {
		return err
	}
	v.attach("decisions.csv", "text/csv; charset=utf-8")
	piece := bytes.NewBufferString("\ufeff") // without it, Excel takes the file for a legacy encoding
	out := csv.NewWriter(piece)
	rows := [][]string{{
		"decision_id", "recorded_at", "verdict", "action", "arguments", "principal", "agent", "task", "dry_run", "rules", "reasons", "approvers", "redeems",
		"observed_verdict", "observed_rules", "shadow_verdict", "shadow_rules",
	}}
	for ; err == nil; res, err = v.api.ListDecisions(v.ctx, req) {
		for _, d := range res.GetDecisions() {
			rows = append(rows, row(d))
		}
		_ = out.WriteAll(rows) // a buffer takes all
		req.PageToken = res.GetNextPageToken()
		if v.write(piece.Bytes()) != nil || req.GetPageToken() == "" {
			return nil
		}
		rows = rows[:0]
		piece.Reset()
	}
	slog.Warn("an export was cut short", "error", err)
	panic(http.ErrAbortHandler) // so that the download fails, and a part is not taken for the whole
}

func row(d *v1.Decision) []string {
	var rules, messages []string
	for _, r := range d.GetReasons() {
		rules, messages = append(rules, reasonName(r)), append(messages, strings.TrimSpace(r.GetMessage()))
	}
	cells := []string{
		d.GetDecisionId(), stamp(d.GetRecordedAt()), strings.ToUpper(word(d.GetVerdict())), d.GetAction(), d.GetArgsJson(), d.GetPrincipal(), d.GetAgent(), d.GetTask(),
		strconv.FormatBool(d.GetDryRun()), strings.Join(rules, " "), strings.Join(messages, " | "), strings.Join(d.GetApprovers(), " | "), d.GetRedeems(),
	}
	for _, u := range []*v1.Unenforced{d.GetObserved(), d.GetShadow()} {
		var rules []string
		for _, r := range u.GetReasons() {
			rules = append(rules, reasonName(r))
		}
		cells = append(cells, strings.TrimSuffix(strings.ToUpper(word(u.GetVerdict())), "UNSPECIFIED"), strings.Join(rules, " "))
	}
	for i, text := range cells {
		cells[i] = formulaStart.ReplaceAllString(visible(text, ""), "$1'$2")
	}
	return cells
}

// formulaStart finds what a spreadsheet would run. Where lists are separated by semicolons, a cell starts after each.
var formulaStart = regexp.MustCompile(`(^|;)([\s\p{Z}\p{Cf}"]*[-=+@＝＋－＠])`)

// reasonName returns a reason's rule, or else its code.
func reasonName(r *v1.Reason) string {
	if r.GetRule() != "" {
		return r.GetRule()
	}
	return strings.TrimPrefix(r.GetCode().String(), "REASON_CODE_")
}
