package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// dropped lists the things of one kind that the pack once had, and that neither it nor another pack has now.
// Each must either stop counting or be refused, so that the tenant decides as it would with this pack alone.
func (c *packChange) dropped(kind func(*storedv1.Edition) []string) []string {
	return except(c.earlierEditions.everHad(kind), append(c.otherPacks.haveNow(kind), kind(c.entry.GetEdition())...))
}

// droppedVersions returns a problem for each dropped version that still affects verdicts, with how to end it.
func (c *packChange) droppedVersions(now value.Instant) (problems []string) {
	titles := c.dropped((*storedv1.Edition).GetVersions)
	gone := func(p *storedv1.Policy) bool { return slices.Contains(titles, rules.VersionName(p)) }
	for _, all := range rules.GroupByPolicy(c.policies) {
		h := rules.VersionHistory(rules.Enforced(all))
		for _, p := range h.StillNeeded(gone, now) {
			does := "can still govern"
			remedy := fmt.Sprintf("end the policy with {policy: %s, version: %d, valid_from: always, retired: true}", h.Name(), all[0].GetVersion()+1)
			if slices.ContainsFunc(h, func(q *storedv1.Policy) bool { return !gone(q) }) {
				remedy = fmt.Sprintf("replace it with a version %d that is valid from %s",
					all[0].GetVersion()+1, value.InstantOr(p.ValidFrom, value.Always))
			}
			if p.GetRetired() {
				does = "still ends its policy"
			}
			problems = append(problems, fmt.Sprintf("%s is missing from the pack, and %s; put it back (precept policy show %s --version %d prints it), or %s",
				rules.VersionName(p), does, h.Name(), p.GetVersion(), remedy))
		}
	}
	return problems
}

// checkDropped refuses a pack that has lost a version that still counts, or a declaration that is still in use.
func (c *packChange) checkDropped(now value.Instant) error {
	problems := c.droppedVersions(now)
	if len(problems) == 0 && c.hasNewSchemaFile {
		problems = c.droppedDeclarations(now)
	}
	if parts := c.removedParts(); len(problems) == 0 && c.matchedByContent && len(parts) > 0 {
		problems = []string{"the pack's schema has lost " + strings.Join(parts, ", ") + loadFirstHint}
	}
	return c.refusal(problems...)
}

// loadFirstHint says how to remove something from a pack that the tenant does not yet know by its name or its location.
const loadFirstHint = "; load it once with that kept, so that the tenant knows this folder, and then remove it"

// removedParts lists what the tenant's schema loses.
func (c *packChange) removedParts() []string {
	return slices.DeleteFunc(c.dropped((*storedv1.Edition).GetSchemaParts), func(part string) bool { return !schema.Removable(part) })
}

// refusal returns the error of a pack that has dropped something, or nil if there is no problem.
func (c *packChange) refusal(problems ...string) error {
	if len(problems) == 0 {
		return nil
	}
	last := c.earlierEditions.last()
	return input.Errorf("%s\nthis is taken for the pack %s of revision %d; if it is another, give it a name of its own, with \"pack: NAME\" in its schema.yaml",
		strings.Join(problems, "\n"), cmp.Or(packName(last.contents), "with no name"), last.revision)
}

// droppedDeclarations returns a problem for each part that the pack's schema has dropped, and that is still in use.
func (c *packChange) droppedDeclarations(now value.Instant) (problems []string) {
	parts := c.dropped((*storedv1.Edition).GetSchemaParts)
	decl := schema.Without(c.schema.Decl, parts)
	if input.EqualIgnoringPlaces(decl, c.schema.Decl) {
		return nil
	}
	for _, h := range rules.GroupByPolicy(rules.Enforced(c.policies)) {
		for _, p := range h.CanStillGovern(now) {
			for _, a := range p.GetActions() {
				if slices.Contains(parts, "action "+a.GetText()) {
					problems = append(problems, fmt.Sprintf(
						"the action %s is missing from the pack's schema, and %s still governs it; put it back, or add a version without it",
						a.GetText(), rules.VersionName(p)))
				}
			}
		}
	}
	s, err := schema.New(decl)
	if err == nil {
		_, err = rules.NewPolicySet(s, c.policies).Check(now, nil)
	}
	if err != nil {
		return append(problems, err.Error(), "so the pack's schema has lost something that is still in use; put it back, or end its use")
	}
	for _, a := range decl.GetActions() {
		name := a.GetName().GetText()
		for _, arg := range s.Actions[name].Args.Fields {
			if field := lostField(c.schema.Actions[name].Args.Field(arg.Name).Type, arg.Type); field != "" {
				problems = append(problems, fmt.Sprintf("%s is missing from the pack's schema, and a record never loses a field, "+
					"so %s would still take it; put it back, or give the record a new name", field, name))
			}
		}
	}
	return problems
}

// lostField names a record's field that a type had and has no longer, or returns "".
func lostField(was, is *schema.Type) string {
	for _, f := range was.Leaf().Fields {
		kept := is.Leaf().Field(f.Name)
		if kept == nil {
			return was.Leaf().Name + "." + f.Name
		} else if inner := lostField(f.Type, kept.Type); inner != "" {
			return inner
		}
	}
	return ""
}

// droppedMaps returns a map with no text for each that the pack has dropped.
func (c *packChange) droppedMaps() (removed []*storedv1.Map) {
	for _, name := range c.dropped((*storedv1.Edition).GetMaps) {
		had := func(e edition) bool {
			return e.isSurelySamePack(c.entry.GetEdition()) && slices.Contains(e.contents.GetMaps(), name)
		}
		if storedMap(c.view.Definitions().Packs, name) != nil && slices.ContainsFunc(c.earlierEditions, had) {
			removed = append(removed, &storedv1.Map{Name: name})
		}
	}
	return removed
}
