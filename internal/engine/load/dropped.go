package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// dropped lists one kind of thing that the pack once had, and that neither it nor another pack has now.
// Each must either stop counting or be refused, so that the tenant decides as the pack alone would.
func (d *packChange) dropped(kind func(*storedv1.Edition) []string) []string {
	return except(d.earlierEditions.everHad(kind), append(d.otherPacks.haveNow(kind), kind(d.entry.GetEdition())...))
}

// droppedVersions says of each dropped version that still bears on verdicts how to end it.
func (d *packChange) droppedVersions(now value.Instant) (problems []string) {
	titles := d.dropped((*storedv1.Edition).GetVersions)
	gone := func(p *storedv1.Policy) bool { return slices.Contains(titles, rules.Title(p)) }
	for _, all := range rules.Histories(d.policies) {
		h := rules.History(rules.Enforced(all))
		for _, p := range h.Needed(gone, now) {
			does, remedy := "can still govern", fmt.Sprintf("end the policy with {policy: %s, version: %d, valid_from: always, retired: true}", h.Name(), all[0].GetVersion()+1)
			if slices.ContainsFunc(h, func(q *storedv1.Policy) bool { return !gone(q) }) {
				remedy = fmt.Sprintf("replace it with a version %d that is valid from %s", all[0].GetVersion()+1, value.InstantOr(p.ValidFrom, value.Always))
			}
			if p.GetRetired() {
				does = "still ends its policy"
			}
			problems = append(problems, fmt.Sprintf("%s is missing from the pack, and %s; put it back (precept policy show %s --version %d prints it), or %s",
				rules.Title(p), does, h.Name(), p.GetVersion(), remedy))
		}
	}
	return problems
}

// checkDropped refuses a pack that has lost a version that still counts, or a declaration that is still in use.
func (d *packChange) checkDropped(now value.Instant) error {
	problems := d.droppedVersions(now)
	if len(problems) == 0 && d.hasNewSchemaFile {
		problems = d.droppedDeclarations(now)
	}
	if parts := d.removedParts(); len(problems) == 0 && d.matchedByContent && len(parts) > 0 {
		problems = []string{"the pack's schema has lost " + strings.Join(parts, ", ") + loadFirstHint}
	}
	return d.refusal(problems...)
}

// loadFirstHint is the way to remove something from a pack that the tenant does not yet know by its name or its place.
const loadFirstHint = "; load it once with that kept, so that the tenant knows this folder, and then remove it"

// removedParts lists what the tenant's schema loses.
func (d *packChange) removedParts() []string {
	return slices.DeleteFunc(d.dropped((*storedv1.Edition).GetSchemaParts), func(part string) bool { return !schema.Removable(part) })
}

// refusal returns the error of a pack that has dropped something, or nil if there is no problem.
func (d *packChange) refusal(problems ...string) error {
	if len(problems) == 0 {
		return nil
	}
	last := d.earlierEditions.last()
	return input.Errorf("%s\nthis is taken for the pack %s of revision %d; if it is another, give it a name of its own, with \"pack: NAME\" in its schema.yaml",
		strings.Join(problems, "\n"), cmp.Or(packName(last.contents), "with no name"), last.revision)
}

// droppedDeclarations checks the parts that the tenant's schema keeps though the pack has dropped them.
func (d *packChange) droppedDeclarations(now value.Instant) (problems []string) {
	parts := d.dropped((*storedv1.Edition).GetSchemaParts)
	decl := schema.Without(d.schema.Decl, parts)
	if input.SameMeaning(decl, d.schema.Decl) {
		return nil
	}
	var live []*storedv1.Policy
	for _, h := range rules.Histories(rules.Enforced(d.policies)) {
		live = append(live, h.Live(now)...)
	}
	for _, p := range live {
		for _, a := range p.GetActions() {
			if slices.Contains(parts, "action "+a.GetText()) {
				problems = append(problems, fmt.Sprintf("the action %s is missing from the pack's schema, and %s still governs it; put it back, or add a version without it", a.GetText(), rules.Title(p)))
			}
		}
	}
	s, err := schema.New(decl)
	if err == nil {
		_, err = rules.NewSet(s, d.policies).Check(now, nil)
	}
	if err != nil {
		return append(problems, err.Error(), "so the pack's schema has lost something that is still in use; put it back, or end its use")
	}
	for _, a := range decl.GetActions() {
		for _, arg := range s.Actions[a.GetName().GetText()].Args.Fields {
			if field := lostField(d.schema.Actions[a.GetName().GetText()].Args.Field(arg.Name).Type, arg.Type); field != "" {
				problems = append(problems, fmt.Sprintf("%s is missing from the pack's schema, and a record never loses a field, so %s would still take it; put it back, or give the record a new name",
					field, a.GetName().GetText()))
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
func (d *packChange) droppedMaps(old *graph.Definitions) (removed []*storedv1.Map) {
	for _, name := range d.dropped((*storedv1.Edition).GetMaps) {
		had := func(e edition) bool {
			return e.isSurelySamePack(d.entry.GetEdition()) && slices.Contains(e.contents.GetMaps(), name)
		}
		if storedMap(old.Packs, name) != nil && slices.ContainsFunc(d.earlierEditions, had) {
			removed = append(removed, &storedv1.Map{Name: name})
		}
	}
	return removed
}
