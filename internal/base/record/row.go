package record

import (
	"bytes"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// This file gives the SQL views their columns. A row holds nothing that an erasure would delete, and no message.

type decisionRow struct {
	ID              string      `json:"id"`
	Revision        uint64      `json:"revision"`
	Action          string      `json:"action"`
	Args            string      `json:"args,omitzero"` // JSON
	Principal       string      `json:"principal,omitzero"`
	Agent           string      `json:"agent,omitzero"`
	Task            string      `json:"task,omitzero"`
	DryRun          bool        `json:"dry_run,omitzero"`
	Verdict         string      `json:"verdict"`
	ObservedVerdict string      `json:"observed_verdict,omitzero"`
	ShadowVerdict   string      `json:"shadow_verdict,omitzero"`
	Redeems         string      `json:"redeems,omitzero"`
	About           []string    `json:"about,omitzero"`
	Reasons         []reasonRow `json:"reasons,omitzero"`
}

type reasonRow struct {
	Kind    string `json:"kind"` // whose reason it is: the answer's, or that of a verdict that was not enforced
	Code    string `json:"code"`
	Policy  string `json:"policy,omitzero"`
	Version uint32 `json:"version,omitzero"`
	Rule    string `json:"rule,omitzero"`
	Floor   bool   `json:"floor,omitzero"`
}

type outcomeRow struct {
	DecisionRevision uint64 `json:"decision_revision"`
	Revision         uint64 `json:"revision"`
	Action           string `json:"action"`
	Status           string `json:"status"`
	Cost             string `json:"cost,omitzero"`
	Record           string `json:"record,omitzero"`
}

type factRow struct {
	Node       string   `json:"node,omitzero"`
	Edge       string   `json:"edge,omitzero"`
	ToNode     string   `json:"to_node,omitzero"`
	EdgeKey    string   `json:"edge_key,omitzero"`
	Props      string   `json:"props,omitzero"` // JSON
	Covers     []string `json:"covers,omitzero"`
	Source     string   `json:"source"`
	Ref        string   `json:"ref,omitzero"`
	AsOf       *int64   `json:"as_of,omitzero"`
	ValidFrom  *int64   `json:"valid_from,omitzero"`
	ValidTo    *int64   `json:"valid_to,omitzero"`
	Retract    bool     `json:"retract,omitzero"`
	Correction bool     `json:"correction,omitzero"`
	Live       bool     `json:"live,omitzero"`
	Line       uint32   `json:"line,omitzero"`
	LoadKey    string   `json:"load_key"`
}

type loadRow struct {
	Revision uint64 `json:"revision"`
	File     string `json:"file"`
}

// rowOf returns nothing for a body that does not decode. Finding those is left to verification.
func rowOf(rec store.Record) store.Row {
	switch rec.Label {
	case LabelFact:
		var f storedv1.Fact
		if Decode(rec, &f) == nil {
			return store.Row{JSON: rowJSON(factRowOf(&f))}
		}
	case LabelLoad:
		var c storedv1.Commit
		if Decode(rec, &c) == nil {
			return store.Row{JSON: rowJSON(&loadRow{c.GetRevision(), c.GetFile()})}
		}
	case LabelEntry, LabelDecision:
		var leaf storedv1.Leaf
		e := &Entry{Entry: &storedv1.Entry{}}
		if Decode(rec, &leaf) == nil && Decode(store.Record{Body: withoutFields(leaf.GetEntry(), decisionPolicies, decisionReads, decisionNodes, decisionLoads)}, e.Entry) == nil {
			e.Hash = tlog.RecordHash(leaf.GetEntry())
			return entryRow(e)
		}
	}
	return store.Row{}
}

func entryRow(e *Entry) store.Row {
	row := store.Row{Time: time.UnixMicro(e.GetTime())}
	if e.GetDecision() != nil {
		row.JSON = rowJSON(decisionRowOf(e))
	} else if s := e.GetSettlement(); s != nil {
		row.JSON = rowJSON(&outcomeRow{s.GetDecision(), e.GetRevision(), s.GetAction(), statusName(s.GetStatus()), s.GetCost(), s.GetRecord()})
	}
	return row
}

func decisionRowOf(e *Entry) *decisionRow {
	d := e.GetDecision()
	request := d.GetRequest()
	row := &decisionRow{
		ID: e.ID(), Revision: e.GetRevision(), Action: request.GetAction(), Principal: request.GetPrincipal(), DryRun: request.GetDryRun(),
		Agent: d.GetCaller().GetAgent(), Task: d.GetCaller().GetTask(), Redeems: d.GetRedemption().GetId(), About: d.GetAbout(),
		Verdict: verdictName(d.GetVerdict()), ObservedVerdict: verdictName(d.GetObserved().GetVerdict()), ShadowVerdict: verdictName(d.GetShadow().GetVerdict()),
	}
	if args := readableArgs(request); fitsInSQL(args) {
		row.Args = string(withoutNUL([]byte(args)))
	}
	add := func(kind string, reasons []*storedv1.Reason) {
		for _, r := range reasons {
			row.Reasons = append(row.Reasons, reasonRow{kind, codeName(r.GetCode()), r.GetPolicy(), r.GetVersion(), r.GetRuleId(), r.GetFloor()})
		}
	}
	add("enforced", d.GetReasons())
	add("observed", d.GetObserved().GetReasons())
	add("shadow", d.GetShadow().GetReasons())
	return row
}

func factRowOf(f *storedv1.Fact) *factRow {
	row := &factRow{
		Node: f.GetNode(), Edge: f.GetEdge(), ToNode: f.GetTo(), EdgeKey: f.GetKey(), Covers: f.GetCovers().GetNames(), Source: f.GetSource(), Ref: f.GetRef(),
		ValidFrom: f.ValidFrom, ValidTo: f.ValidTo, Retract: f.GetRetract(), Correction: f.GetCorrection(), Live: IsAnswer(f.GetLoad()),
		Line: f.GetLine(), LoadKey: CommitKey(f.GetLoad()),
	}
	if !row.Live { // each decision that names an answer has its own time
		row.AsOf = &f.AsOf
	}
	var members []byte
	for _, p := range f.GetProps() {
		value := p.GetJson()
		if p.GetSeal() != nil {
			value = `"(personal)"`
		} else if !fitsInSQL(value) {
			value = "null"
		}
		members, _ = jsontext.AppendQuote(append(members, ','), p.GetName()) // a name is UTF-8
		members = append(append(members, ':'), value...)
	}
	if members != nil {
		row.Props = "{" + string(withoutNUL(members[1:])) + "}"
	}
	return row
}

// fitsInSQL reports whether a text is JSON whose numbers a database can hold. One row that it could not read would break a whole view.
func fitsInSQL(text string) bool {
	const longestNumber, longestExponent = 1000, 4
	isQuoted, numberAt, exponentAt := false, 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case isQuoted && c == '\\':
			i++
		case c == '"':
			isQuoted = !isQuoted
		case isQuoted || strings.IndexByte("0123456789.+-eE", c) < 0:
			numberAt, exponentAt = i, 0
		case c == 'e' || c == 'E':
			exponentAt = i
		case i-numberAt > longestNumber || exponentAt > 0 && i-exponentAt > longestExponent:
			return false
		}
	}
	return jsontext.Value(text).IsValid()
}

func rowJSON(row any) []byte {
	text, _ := json.Marshal(row) // its strings have been decoded as UTF-8
	return withoutNUL(text)
}

// withoutNUL puts U+FFFD for each NUL in the strings of some JSON, since SQL's text has no such character. It changes its argument.
func withoutNUL(text []byte) []byte {
	for rest := text; ; {
		at := bytes.IndexByte(rest, '\\')
		if at < 0 {
			return text
		}
		if bytes.HasPrefix(rest[at:], []byte(`\u0000`)) {
			copy(rest[at:], `\ufffd`)
		}
		rest = rest[at+2:]
	}
}
