package record

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Model describes the records to people who query the store. It copies no personal value.
func Model() store.Model {
	return store.Model{
		Links: []string{
			LinkIncoming, LinkIndexed, LinkConfig, LinkExpiringConfig, LinkAccess, LinkAbout, LinkCounts, LinkNamed, LinkObservedRun,
			linkFollows, LinkAction, LinkVerdict, LinkRule, linkVersionOf, linkSupersedes, linkOverrides,
			LinkDigest, LinkErases, LinkObserved, LinkShadowed, LinkChanges, linkRepeats, LinkAnswered, LinkLooked, LinkHasFactsOf,
		},
		Indexes: map[string]string{"Entity": "ref", LabelDecision: "id"},
		Copy:    readableCopy,
		Target:  describeTarget,
		Row:     rowOf,
	}
}

type props = map[string]any

func describeTarget(key string) (string, props) {
	name := key[min(len(key), len(nodePrefix)):]
	switch strings.TrimSuffix(key, name) {
	case nodePrefix:
		typ, id, _ := strings.Cut(name, "/")
		return "Entity", props{"ref": name, "type": typ, "id": id}
	case actionPrefix:
		name, _ = strconv.Unquote(name)
		return "Action", props{"name": name}
	case verdictPrefix:
		return "Verdict", props{"name": strings.TrimPrefix(name, "VERDICT_")}
	case rulePrefix:
		return "Rule", props{"name": name}
	case requestPrefix:
		return "Request", nil
	case sourcePrefix:
		return "Source", props{"name": name}
	case valuePrefix:
		property, _, _ := strings.Cut(name, "/")
		return "Value", props{"property": property}
	case policyPrefix:
		if !strings.Contains(name, sep) {
			return "PolicyName", props{"name": name}
		}
		return LabelPolicy, nil
	case FactPrefix:
		return LabelFact, nil
	case CommitPrefix:
		return LabelLoad, nil
	case EntryPrefix:
		return LabelDecision, nil
	}
	return "Target", nil
}

// readableCopy returns nothing for a body that does not decode. Finding those is left to verification.
func readableCopy(rec store.Record) store.Copy {
	var fact storedv1.Fact
	var policy storedv1.Policy
	var commit storedv1.Commit
	var personal storedv1.Personal
	switch {
	case rec.Label == LabelPersonal && Decode(rec, &personal) == nil && personal.GetPlainArgs() && len(personal.GetSecrets()) > 0:
		c := copyBuilder{Props: props{"args": personal.GetSecrets()[0].GetValue()}}
		c.link("TEXT_OF", strings.TrimSuffix(rec.Key, personalSuffix))
		return store.Copy(c)
	case rec.Label == LabelFact && Decode(rec, &fact) == nil:
		return readableFact(&fact)
	case rec.Label == LabelPolicy && Decode(rec, &policy) == nil:
		return readablePolicy(&policy)
	case rec.Label == LabelLoad && Decode(rec, &commit) == nil:
		return store.Copy{Props: props{"revision": int64(commit.GetRevision()), "file": commit.GetFile()}}
	case rec.Label == LabelEntry || rec.Label == LabelDecision:
		if e, _, err := DecodeEntry(rec); err == nil {
			return readableEntry(e)
		}
	}
	return store.Copy{}
}

// A copyBuilder builds a readable copy, and leaves out what is empty.
type copyBuilder store.Copy

func (c *copyBuilder) text(name, text string) {
	if text != "" {
		c.Props[name] = text
	}
}

func (c *copyBuilder) time(name string, micros *int64) {
	if micros != nil {
		c.Props[name] = time.UnixMicro(*micros).UTC()
	}
}

func (c *copyBuilder) verdict(name string, v storedv1.Verdict) {
	if v != storedv1.Verdict_VERDICT_UNSPECIFIED {
		c.Props[name] = verdictName(v)
	}
}

// verdictName returns a verdict as in "ALLOW", or nothing for none.
func verdictName(v storedv1.Verdict) string {
	if v == storedv1.Verdict_VERDICT_UNSPECIFIED {
		return ""
	}
	return strings.TrimPrefix(storedv1.Verdict_name[int32(v)], "VERDICT_")
}

func codeName(code storedv1.Code) string { return strings.TrimPrefix(code.String(), "CODE_") }

// readableArgs returns the arguments of a request that is still sealed, and so has no text for those that can be erased.
func readableArgs(r *storedv1.Request) string {
	return r.GetArgs().GetText() + strings.ReplaceAll(r.GetArgsAfterErasure(), erasedJSON, `"(text)"`)
}

func (c *copyBuilder) link(typ, to string) { c.Links = append(c.Links, store.Link{Type: typ, To: to}) }

func readableFact(f *storedv1.Fact) store.Copy {
	c := copyBuilder{Props: props{"source": f.GetSource(), "line": int64(f.GetLine()), "retract": f.GetRetract(), "correction": f.GetCorrection()}}
	if IsAnswer(f.GetLoad()) { // each decision that names it has its own time
		c.Props["live"] = true
	} else {
		c.time("as_of", &f.AsOf)
	}
	c.time("valid_from", f.ValidFrom)
	c.time("valid_to", f.ValidTo)
	c.text("ref", f.GetRef())
	c.text("decision", f.GetDecision())
	c.text("edge", f.GetEdge())
	c.text("edge_key", f.GetKey())
	if covers := f.GetCovers(); covers != nil {
		c.Props["covers"], c.Props["snapshot"] = covers.GetNames(), covers.GetSnapshot()
	}
	for _, p := range f.GetProps() {
		c.Props["prop_"+p.GetName()] = readableValue(p)
	}
	c.link("ASSERTED_BY", SourceTarget(f.GetSource()))
	c.link("LOADED_IN", CommitKey(f.GetLoad()))
	if f.GetEdge() != "" {
		c.link("FROM", NodeTarget(f.GetNode()))
	} else if f.GetNode() != "" {
		c.link("OF", NodeTarget(f.GetNode()))
	}
	return store.Copy(c)
}

// readableValue returns an int or a bool as itself, and anything else as text.
func readableValue(p *storedv1.Prop) any {
	json := p.GetJson()
	if n, err := strconv.ParseInt(json, 10, 64); err == nil {
		return n
	}
	if text, err := strconv.Unquote(json); err == nil {
		return text
	}
	switch {
	case p.GetSeal() != nil:
		return "(personal)"
	case json == "true" || json == "false":
		return json == "true"
	}
	return json
}

func textsOf(texts []*storedv1.Text) []string {
	all := make([]string, len(texts))
	for i, t := range texts {
		all[i] = t.GetText()
	}
	return all
}

func readablePolicy(p *storedv1.Policy) store.Copy {
	name := p.GetName().GetText()
	c := copyBuilder{Props: props{"name": name, "version": int64(p.GetVersion()), "retired": p.GetRetired()}}
	if p.GetShadow() {
		c.Props["shadow"] = true
	}
	if p.GetPower() != storedv1.Power_POWER_UNSPECIFIED {
		c.Props[strings.ToLower(strings.TrimPrefix(p.GetPower().String(), "POWER_"))] = textsOf(p.GetActions())
	}
	c.time("valid_from", p.ValidFrom)
	c.time("valid_to", p.ValidTo)
	c.text("cites", p.GetCites())
	c.text("scope", p.GetScope().GetText())
	c.text("clock", p.GetClock().GetText())
	for _, r := range p.GetRules() {
		c.link("HAS_RULE", RuleTarget(name+"#"+r.GetId().GetText()))
	}
	return store.Copy(c)
}

func readableEntry(e *Entry) store.Copy {
	c := copyBuilder{Props: props{"revision": int64(e.GetRevision())}}
	c.time("time", &e.Time)
	d := e.GetDecision()
	if d == nil {
		c.text("actor", e.GetActor())
		if e.GetKind() != nil {
			m := e.ProtoReflect()
			c.text("kind", string(m.WhichOneof(m.Descriptor().Oneofs().ByName("kind")).Name()))
		}
		if e.GetLoad() != nil {
			c.link("COMMITS", CommitKey(e.GetLoad().GetId()))
		}
		if s := e.GetSettlement(); s != nil {
			c.text("fate", statusName(s.GetStatus()))
			c.text("cost", s.GetCost())
			c.text("record", s.GetRecord())
		} else if e.GetVote() != nil {
			c.Props["approves"] = e.GetVote().GetApproves()
		}
		return store.Copy(c)
	}

	request := d.GetRequest()
	c.Props["id"], c.Props["dry_run"] = e.ID(), request.GetDryRun()
	c.verdict("verdict", d.GetVerdict())
	c.verdict("observed_verdict", d.GetObserved().GetVerdict())
	c.verdict("shadow_verdict", d.GetShadow().GetVerdict())
	c.text("action", request.GetAction())
	c.text("args", readableArgs(request))
	c.text("principal", request.GetPrincipal())
	c.text("agent", d.GetCaller().GetAgent())
	c.text("task", d.GetCaller().GetTask())
	c.text("redeems", d.GetRedemption().GetId())
	var codes []string
	for _, r := range d.GetReasons() {
		codes = append(codes, codeName(r.GetCode()))
	}
	if len(codes) > 0 {
		c.Props["reasons"] = slices.Compact(codes)
	}
	for _, p := range d.GetPolicies() {
		for _, v := range p.GetVersions() {
			if !v.GetOutOfScope() {
				c.link("GOVERNED_BY", versionKey(p.GetPolicy(), v.GetVersion()))
			}
		}
	}
	cited := citedKeys(d)
	if len(cited) > maxReadLinks {
		cited, c.Props["reads_cut"] = cited[:maxReadLinks], true
	}
	for _, key := range cited {
		c.link("READ", key)
	}
	return store.Copy(c)
}

// maxReadLinks keeps one decision over a very long list from holding up its whole batch.
const maxReadLinks = 1000

// citedKeys returns the key of each fact that a decision's reads refer to, once.
func citedKeys(d *storedv1.Decision) (keys []string) {
	for _, key := range CitedFactKeys(d) {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
