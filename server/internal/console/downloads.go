package console

import (
	"bytes"
	"cmp"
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

func (h *handler) startDownload(name, mediaType string) {
	h.w.Header().Set("Content-Type", mediaType)
	h.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

func (h *handler) evidence() error {
	res, err := h.api.ExportDecision(h.ctx, &v1.ExportDecisionRequest{DecisionId: h.r.PathValue("id")})
	if err != nil {
		return err
	}
	h.startDownload(res.GetFileName(), "application/octet-stream")
	_ = h.write(res.GetBundle()) // it fails only when the client has gone
	return nil
}

// exportDecisions writes all that the filter matches, a page at a time.
func (h *handler) exportDecisions() error {
	req, choices, err := h.filter()
	if err != nil {
		return err
	} else if choices != nil {
		return invalid("entity: %s is not the id of just one entity. Pick one in the list of decisions.", input.Quote(req.GetNode()))
	}
	req.PageSize, req.Export = 1000, true
	res, err := h.api.ListDecisions(h.ctx, req)
	if err != nil {
		return err
	}
	h.startDownload("decisions.csv", "text/csv; charset=utf-8")
	piece := bytes.NewBufferString("\ufeff") // without it, Excel takes the file for a legacy encoding
	out := csv.NewWriter(piece)
	rows := [][]string{{
		"decision_id", "recorded_at", "verdict", "action", "arguments", "principal", "agent", "task", "dry_run",
		"rules", "reasons", "approvers", "redeems", "observed_verdict", "observed_rules", "shadow_verdict", "shadow_rules",
	}}
	for ; err == nil; res, err = h.api.ListDecisions(h.ctx, req) {
		for _, d := range res.GetDecisions() {
			rows = append(rows, csvRow(d))
		}
		_ = out.WriteAll(rows) // writing to a buffer cannot fail
		req.PageToken = res.GetNextPageToken()
		if h.write(piece.Bytes()) != nil || req.GetPageToken() == "" {
			return nil
		}
		rows = rows[:0]
		piece.Reset()
	}
	slog.Warn("an export was cut short", "error", err)
	panic(http.ErrAbortHandler) // so that the download fails, and a part is not taken for the whole
}

func csvRow(d *v1.Decision) []string {
	var messages []string
	for _, r := range d.GetReasons() {
		messages = append(messages, strings.TrimSpace(r.GetMessage()))
	}
	cells := []string{
		d.GetDecisionId(), fullTime(d.GetRecordedAt()), strings.ToUpper(enumText(d.GetVerdict())), d.GetAction(), readableJSON(d.GetArgsJson()),
		d.GetPrincipal(), d.GetAgent(), d.GetTask(), strconv.FormatBool(d.GetDryRun()),
		reasonNames(d.GetReasons()), strings.Join(messages, " | "), strings.Join(d.GetApprovers(), " | "), d.GetRedeems(),
	}
	for _, u := range []*v1.Unenforced{d.GetObserved(), d.GetShadow()} {
		cells = append(cells, strings.TrimSuffix(strings.ToUpper(enumText(u.GetVerdict())), "UNSPECIFIED"), reasonNames(u.GetReasons()))
	}
	for i, text := range cells {
		cells[i] = formulaStart.ReplaceAllString(escapeControls(text, ""), "$1'$2")
	}
	return cells
}

// formulaStart finds what a spreadsheet would run. Where lists are separated by semicolons, a cell starts after each.
var formulaStart = regexp.MustCompile(`(^|;)([\s\p{Z}\p{Cf}"]*[-=+@＝＋－＠])`)

// reasonNames lists each reason's rule, or else its code.
func reasonNames(reasons []*v1.Reason) string {
	var names []string
	for _, r := range reasons {
		names = append(names, cmp.Or(r.GetRule(), strings.TrimPrefix(r.GetCode().String(), "REASON_CODE_")))
	}
	return strings.Join(names, " ")
}
