// Package rules reads policy files, checks them against a schema, and compiles
// them. Which version governs, and what the results add up to, is left to the decision.
package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

var (
	namePattern     = regexp.MustCompile(`^\w[\w.:/-]{0,199}$`)
	overridePattern = regexp.MustCompile(`^[^#\s]+#[^#\s]+$`)
)

// Parse reads a pack's policy files. Each version comes back self-contained, with a copy
// of the shared definitions that it uses, so that it means the same for ever.
// cutShort has the versions in which YAML took part of a value, such as "#7", for a comment. A load refuses any that is new.
func Parse(files []input.File) (policies []*storedv1.Policy, cutShort map[*storedv1.Policy]error, warnings []string, err error) {
	var problems input.Problems
	cutShort = map[*storedv1.Policy]error{}
	shared := sharedDefinitions{sets: map[string][]*storedv1.Definition{}, problems: &problems}
	var docs []input.Node
	for _, f := range files {
		for _, doc := range input.YAML(f, &problems) {
			if !shared.add(doc) {
				docs = append(docs, doc)
			}
		}
	}
	if problems.Err() != nil { // the definitions of a file that could not be read would seem to be missing
		return nil, nil, nil, problems.Err()
	}
	for _, doc := range docs {
		problems.CutShort = nil
		p, uses := parsePolicy(doc, &problems)
		if len(problems.CutShort) > 0 {
			cutShort[p] = problems.CutShort[0]
		}
		shared.copyInto(p, uses)
		if i := slices.IndexFunc(policies, func(q *storedv1.Policy) bool { return SameVersion(p, q) }); i >= 0 && p.GetName() != nil {
			first := policies[i].GetName().GetPlace()
			doc.Errorf("%s is also at %s:%d; give one of them another version", VersionName(p), first.GetFile(), first.GetLine())
		}
		policies = append(policies, p)
	}
	return policies, cutShort, problems.Warnings, problems.Err()
}

func parseName(n input.Node) *storedv1.Text {
	t := n.Text()
	if t != nil && !namePattern.MatchString(t.GetText()) {
		n.Errorf(`%s is not a name; use letters, digits and the marks "_.:/-"`, input.Quote(t.GetText()))
	}
	return t
}

func parsePolicy(doc input.Node, problems *input.Problems) (p *storedv1.Policy, uses []*storedv1.Text) {
	keys := doc.Fields("a policy", required(PolicyKeys(), "policy", "version")...)
	p = &storedv1.Policy{
		Name: parseName(keys["policy"]), Version: uint32(max(0, keys["version"].Int())), Retired: keys["retired"].Bool(),
		Cites: keys["cites"].Text().GetText(), Scope: keys["scope"].Text(), Clock: keys["clock"].Text(), Timezone: keys["timezone"].Text(),
		Definitions: parseDefinitions(keys["let"]), Shadow: keys["shadow"].Bool(),
	}
	if keys["version"].IsSet() && p.GetVersion() == 0 {
		keys["version"].Errorf("versions count from 1")
	}
	if p.GetClock().GetText() == "now" {
		p.Clock = nil
	}
	if _, err := zoneOf(p); err != nil {
		keys["timezone"].Errorf("%v", err)
	}
	parseValidity(p, doc, keys)
	parseActions(p, doc, keys, problems)
	for _, n := range keys["rules"].List() {
		rule := parseRule(n, p.GetPower(), problems)
		if rule.GetId() != nil && ruleOf(p, rule.GetId().GetText()) != nil {
			n.Errorf("this version already has a rule %q; give each its own id", rule.GetId().GetText())
		}
		p.Rules = append(p.Rules, rule)
	}
	return p, keys["use"].Texts()
}

func parseValidity(p *storedv1.Policy, doc input.Node, keys map[string]input.Node) {
	instant := func(n input.Node, otherwise value.Instant) value.Instant {
		if !n.IsSet() {
			return otherwise
		}
		t, err := value.ParseInstant(n.String())
		if err != nil {
			n.Errorf("%v", err)
			return otherwise
		}
		return t
	}
	from, to := instant(keys["valid_from"], value.Always), instant(keys["valid_to"], value.Forever)
	if to <= from {
		keys["valid_to"].Errorf("valid_to must be after valid_from")
	}
	if !keys["valid_from"].IsSet() && p.GetVersion() > 1 {
		doc.Errorf(`a version after the first needs "valid_from"; write "always" to replace the earlier ones in the past too`)
	}
	p.ValidFrom, p.ValidTo = from.Stored(), to.Stored()
}

func parseActions(p *storedv1.Policy, doc input.Node, keys map[string]input.Node, problems *input.Problems) {
	for i, key := range []string{"permits", "restricts", "amends"} {
		if !keys[key].IsSet() {
			continue
		}
		if len(p.GetActions()) > 0 {
			keys[key].Errorf("a policy lists its actions under just one of permits, restricts and amends; split it")
		}
		p.Power, p.Actions = storedv1.Power_POWER_PERMITS+storedv1.Power(i), keys[key].Texts()
	}
	if len(p.GetActions()) == 0 && !p.GetRetired() && problems.Err() == nil {
		doc.Errorf("a policy needs at least one action under permits, restricts or amends")
	}
	for _, a := range p.GetActions() {
		if a.GetText() == everyAction && p.GetPower() != storedv1.Power_POWER_RESTRICTS {
			problems.Errorf(a.GetPlace(), `only "restricts" may use "*"; list the actions`)
		}
	}
}

func parseRule(n input.Node, power storedv1.Power, problems *input.Problems) *storedv1.Rule {
	known := required(RuleKeys(), "id")
	if !n.Has("obligations") {
		known = required(known, "require")
	}
	keys := n.Fields("a rule", known...)
	otherwise := keys["else"].OneOf("deny", "review", "confirm")
	r := &storedv1.Rule{
		Id: parseName(keys["id"]), When: keys["when"].Text(), Require: keys["require"].Text(),
		Review: otherwise == "review" || otherwise == "confirm", Confirm: otherwise == "confirm",
		Because: keys["because"].Text(), Remedy: keys["remedy"].Text(), Cites: keys["cites"].Text().GetText(),
		Floor: keys["floor"].Bool(), Confidential: keys["confidential"].Bool(), Overrides: keys["overrides"].Texts(),
	}
	parseObligationsAndApprovers(r, keys)
	if r.GetFloor() && r.GetReview() {
		keys["else"].Errorf(`a floor cannot be approved, so it cannot ask for review; write "else: deny"`)
	} else if r.GetConfirm() {
		checkConfirmation(r, keys)
	}
	for _, o := range r.GetOverrides() {
		if power != storedv1.Power_POWER_AMENDS {
			problems.Errorf(o.GetPlace(), `only a policy that "amends" its actions can override a rule`)
		} else if !overridePattern.MatchString(o.GetText()) {
			problems.Errorf(o.GetPlace(), `%s does not name a rule; write "policy#rule", with no spaces`, input.Quote(o.GetText()))
		}
	}
	for _, template := range []*storedv1.Text{r.GetBecause(), r.GetRemedy()} {
		if _, open := placeholders(template.GetText()); open {
			problems.Errorf(template.GetPlace(), `a "${" is never closed; add its "}", or write "$${" for the marks themselves`)
		}
	}
	return r
}

// checkConfirmation refuses what makes no sense in a rule that asks the principal.
func checkConfirmation(r *storedv1.Rule, keys map[string]input.Node) {
	if strings.TrimSpace(r.GetBecause().GetText()) == "" {
		keys["else"].Errorf(`the principal confirms the rule's "because"; add one that says what they agree to`)
	}
	if r.GetConfidential() {
		keys["confidential"].Errorf("the principal is shown this rule's message, so it cannot be confidential; remove confidential")
	}
	for _, key := range []string{"approvers", "quorum"} {
		if keys[key].IsSet() {
			keys[key].Errorf(`only the principal can confirm; remove %s, or add a second rule with "else: review"`, key)
		}
	}
}

func ruleOf(p *storedv1.Policy, id string) *storedv1.Rule {
	if i := slices.IndexFunc(p.GetRules(), func(r *storedv1.Rule) bool { return r.GetId().GetText() == id }); i >= 0 {
		return p.GetRules()[i]
	}
	return nil
}

func splitOverride(o *storedv1.Text) (policy, rule string) {
	policy, rule, _ = strings.Cut(o.GetText(), "#")
	return policy, rule
}

// maxQuorum is the most people that a rule may ask to approve.
const maxQuorum = 20

// parseObligationsAndApprovers reads what a rule asks of others: of the executor after an ALLOW, and of reviewers after a REVIEW.
func parseObligationsAndApprovers(r *storedv1.Rule, keys map[string]input.Node) {
	if n := keys["obligations"]; n.IsSet() && !n.IsMap() {
		n.Errorf(`an obligation is a name with an expression, which the executor must know how to carry out; ` +
			`write them like {notify: '"finance"'}`)
		return
	}
	for name, body := range keys["obligations"].Entries() {
		if !body.IsSet() {
			name.Errorf(`an obligation needs a value; for one that has none, write "true"`)
			continue
		}
		r.Obligations = append(r.Obligations, &storedv1.Definition{Name: parseName(name), Value: body.Text()})
	}
	slices.SortFunc(r.Obligations, byName)
	if keys["obligations"].IsSet() && r.GetRequire() == nil {
		r.Require = &storedv1.Text{Text: "true", Place: keys["obligations"].Place()}
	}
	quorum := keys["quorum"].Int()
	if keys["quorum"].IsSet() && (quorum < 1 || quorum > maxQuorum) {
		keys["quorum"].Errorf("a quorum is from 1 to %d people", maxQuorum)
	}
	r.Quorum = uint32(max(0, quorum))
	if approvers := keys["approvers"]; approvers.IsList() {
		approvers.Errorf(`approvers names one group, as in "approvers: finance"; to need several, write a rule for each`)
	} else {
		r.Approvers = parseName(approvers).GetText()
	}
	for _, key := range []string{"approvers", "quorum"} {
		if keys[key].IsSet() && r.GetFloor() {
			keys[key].Errorf("nobody can approve a floor; remove %s", key)
		}
	}
}
