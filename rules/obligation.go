package rules

import (
	"slices"
	"strings"

	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// maxQuorum is the most people that a rule may ask to approve.
const maxQuorum = 20

// requireKeyOf returns the key "require" for [input.Node.Fields]. It is optional only in a rule that has obligations.
func requireKeyOf(rule input.Node) string {
	if rule.Has("obligations") {
		return "require"
	}
	return "require!"
}

// parseObligationsAndApprovers reads what a rule asks of others: of the executor after an ALLOW, and of reviewers after a REVIEW.
func parseObligationsAndApprovers(r *storedv1.Rule, keys map[string]input.Node) {
	if n := keys["obligations"]; n.Set() && !n.IsMap() {
		n.Errorf(`an obligation is a name with an expression, which the executor must know how to carry out; ` +
			`write them like {notify: '"finance"'}`)
		return
	}
	for name, body := range keys["obligations"].Entries() {
		if !body.Set() {
			name.Errorf(`an obligation needs a value; for one that has none, write "true"`)
			continue
		}
		r.Obligations = append(r.Obligations, &storedv1.Definition{Name: parseName(name), Value: body.Text()})
	}
	slices.SortFunc(r.Obligations, byName)
	if keys["obligations"].Set() && r.GetRequire() == nil {
		r.Require = &storedv1.Text{Text: "true", Place: keys["obligations"].Place()}
	}
	quorum := keys["quorum"].Int()
	if keys["quorum"].Set() && (quorum < 1 || quorum > maxQuorum) {
		keys["quorum"].Errorf("a quorum is from 1 to %d people", maxQuorum)
	}
	r.Quorum = uint32(max(0, quorum))
	if approvers := keys["approvers"]; approvers.IsList() {
		approvers.Errorf(`approvers names one group, as in "approvers: finance"; to need several, write a rule for each`)
	} else {
		r.Approvers = parseName(approvers).GetText()
	}
	for _, key := range []string{"approvers", "quorum"} {
		if keys[key].Set() && r.GetFloor() {
			keys[key].Errorf("nobody can approve a floor; remove %s", key)
		}
	}
}

// Asking returns the rules behind a reason. That is its own rule or, if it is unknown whether
// a whole policy applies, each of that policy's rules, since any of them may be the one that fails.
func (s *Set) Asking(r *storedv1.Reason) (rules []*storedv1.Rule) {
	for _, version := range s.History(r.GetPolicy()) {
		for i, rule := range version.GetRules() {
			if (r.GetVersion() == 0 || r.GetVersion() == version.GetVersion()) && (r.Rule == nil || int(r.GetRule()) == i) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// checkApprovers refuses a group name that was surely meant as an expression. Nobody would be in that group to approve a case.
func (c *checker) checkApprovers(p *storedv1.Policy) {
	for _, r := range p.GetRules() {
		first, _, _ := strings.Cut(r.GetApprovers(), ".")
		if (first == "principal" || strings.HasPrefix(r.GetApprovers(), "args.")) && c.isLive(p) {
			c.Errorf(r.GetId().GetPlace(), "approvers names a group of reviewers, and is no expression, so %s would be a group of that name; "+
				`name a group, as in "approvers: finance", and put people in it with precept grant --group. `+
				"Nobody can approve what was asked for them", input.Quote(r.GetApprovers()))
		}
	}
}
