package rules

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A checker collects the problems of a set to which some versions are being added.
type checker struct {
	*PolicySet
	input.Problems
	added []*storedv1.Policy
	live  []*storedv1.Policy // those that can still govern
}

func (c *checker) isAdded(p *storedv1.Policy) bool { return slices.Contains(c.added, p) }
func (c *checker) isLive(p *storedv1.Policy) bool  { return slices.Contains(c.live, p) }

// Check finds what is wrong with a set to which some versions are being added.
// Those must all be valid, and so must every older version that can still govern.
// That holds both without the versions in shadow and with them.
func (s *PolicySet) Check(now value.Instant, added []*storedv1.Policy) (warnings []string, err error) {
	if warnings, err = s.checkOne(now, added); err == nil && s.shadow != nil {
		return s.shadow.checkOne(now, added)
	}
	return warnings, err
}

func (s *PolicySet) checkOne(now value.Instant, added []*storedv1.Policy) (warnings []string, err error) {
	c := &checker{PolicySet: s, added: added}
	for _, h := range s.histories {
		c.live = append(c.live, h.CanStillGovern(now)...)
		c.checkClock(h)
		c.checkHidden(h)
	}
	actions := slices.Sorted(maps.Keys(s.plans))
	for _, p := range added {
		c.checkApprovers(p)
		for _, a := range p.GetActions() {
			if a.GetText() != everyAction && s.plans[a.GetText()] == nil {
				c.Errorf(a.GetPlace(), "the schema has no action %s%s", input.Quote(a.GetText()), input.Hint(a.GetText(), actions))
			}
		}
	}
	for _, name := range actions {
		c.checkPlan(s.Plan(name))
	}
	c.checkOverrides()
	c.checkConfirmations()
	if c.Err() == nil {
		c.checkRenames(now)
	}
	return s.compiler().Warnings.Warnings, c.Err()
}

// report records an error in a version. One that was loaded before is named, since its file may be gone.
func (c *checker) report(p *storedv1.Policy, err error) {
	if e, ok := errors.AsType[*input.Error](err); ok && !c.isAdded(p) {
		named := *e
		named.Message = fmt.Sprintf("this pack would break %s, which can still govern: %s", VersionName(p), e.Message)
		err = &named
	}
	c.Add(err)
}

func (c *checker) checkPlan(plan *ActionPlan) {
	c.Add(plan.err)
	c.checkRunningTotals(plan)
	for _, p := range plan.Policies {
		for _, v := range p.Versions {
			if v == nil || !c.isAdded(v.Stored) && !c.isLive(v.Stored) {
				continue
			}
			for _, err := range v.errs {
				c.report(v.Stored, err)
			}
			if c.isLive(v.Stored) {
				c.checkDoubleCounts(plan.Action, v.Stored)
			}
			if c.isAdded(v.Stored) && c.isLive(v.Stored) {
				c.Add(errors.Join(v.escapableCaps...))
			}
		}
	}
}

// checkClock requires a policy's versions to have one clock, since the clock picks among them.
func (c *checker) checkClock(h VersionHistory) {
	versions := slices.DeleteFunc(slices.Clone(h), (*storedv1.Policy).GetRetired)
	if len(versions) < 2 || !slices.ContainsFunc(versions, c.isAdded) {
		return
	}
	first := versions[len(versions)-1]
	if i := slices.IndexFunc(versions, func(p *storedv1.Policy) bool { return !c.isAdded(p) }); i >= 0 {
		first = versions[i]
	}
	for _, p := range versions {
		if clockText(p) != clockText(first) {
			c.Errorf(cmp.Or(p.GetClock(), p.GetName()).GetPlace(),
				"all versions of a policy share one clock, and that of %s is %q; use it, or retire this policy and start another",
				VersionName(first), clockText(first))
		}
	}
}

// clockText returns a version's clock, with the definitions that it uses.
func clockText(p *storedv1.Policy) string {
	if p.GetClock() == nil {
		return "now"
	}
	texts := []string{p.GetClock().GetText()}
	for _, d := range usedDefinitions(texts, p.GetDefinitions()) {
		texts = append(texts, "with "+d.GetName().GetText()+": "+d.GetValue().GetText())
	}
	return strings.Join(strings.Fields(strings.Join(texts, ", ")), " ")
}

// checkHidden refuses a new version that those loaded before would never let govern.
// Versions that come together may hide each other, since a pack brings its whole history.
func (c *checker) checkHidden(h VersionHistory) {
	loaded := slices.DeleteFunc(slices.Clone(h), c.isAdded)
	for _, p := range h {
		if above := HigherVersions(loaded, p); c.isAdded(p) && above.Hides(p) {
			c.Errorf(p.GetName().GetPlace(),
				"%s would never govern, since a higher version, such as v%d, is in force at all its times; make it version %d, or remove it",
				VersionName(p), above[0].GetVersion(), h[0].GetVersion()+1)
		}
	}
}

// checkConfirmations refuses a rule that asks the principal, where the schema has none.
func (c *checker) checkConfirmations() {
	for _, p := range c.live {
		for _, r := range p.GetRules() {
			if r.GetConfirm() && c.schema.Principal == nil {
				c.report(p, input.At(r.GetId().GetPlace(),
					`"else: confirm" asks the principal, and the schema names none; add a line such as "principal: Customer" to it`))
			}
		}
	}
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
