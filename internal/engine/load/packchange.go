package load

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// A packChange is what loading a pack would make of a tenant's schema, policies and maps.
type packChange struct {
	view        graph.View // that it was checked against
	entry       *storedv1.Pack
	schema      *schema.Schema
	policies    []*storedv1.Policy // old and new
	altersTypes bool               // it was checked against the stored facts, and so is sound only until more arrive
	warnings    []string
	liveSources *record.PreparedEntry // nil unless its maps change which fields are live

	earlierEditions  editions // of this pack
	otherPacks       packs
	hasNewSchemaFile bool
	matchedByContent bool // only its contents, and not its name or location, tie it to the earlier editions
	isNewEdition     bool // it differs from the last edition, if only by what it has dropped
	isRestart        bool // see [editions.isRestart]
}

// identifyPack finds a pack's earlier editions among the tenant's packs, and starts its change.
func identifyPack(view graph.View, pack *ingest.Pack, facts []*storedv1.FileMark, from Origin) *packChange {
	old := view.Definitions()
	c := &packChange{
		view: view, entry: newPackEntry(pack, from), schema: old.Schema, policies: old.Policies(),
		warnings: slices.Clone(pack.Warnings), otherPacks: packsAt(view),
	}
	c.entry.Files = append(c.entry.Files, facts...)
	_, err := schema.New(pack.Schema)
	standsAlone := err == nil
	if i := c.otherPacks.find(c.entry, old, standsAlone); i >= 0 {
		c.earlierEditions = c.otherPacks[i]
		c.otherPacks = slices.Delete(c.otherPacks, i, i+1)
		c.entry.Edition.First = c.earlierEditions[0].revision
	}
	last := c.earlierEditions.last()
	c.isRestart = c.earlierEditions.isRestart(c.entry, pack.Maps)
	c.matchedByContent = !slices.ContainsFunc(c.earlierEditions, func(e edition) bool { return e.isSurelySamePack(c.entry.GetEdition()) })
	if c.isRestart {
		c.isNewEdition = last.GetEdition() == nil && last.hasSameContents(c.entry) // a pack of format 5 gains its name
		return c
	}
	hasNewFacts := len(facts) > 0 && !sameContent(c.earlierEditions.factFiles(), facts)
	c.isNewEdition = c.matchedByContent || !last.hasSameContents(c.entry) || hasNewFacts
	c.hasNewSchemaFile = !hasFile(last.GetFiles(), pack.SchemaMark) || len(except(schema.Parts(pack.Schema), schema.Parts(old.Schema.Decl))) > 0
	return c
}

// conflicts reports whether the change must be checked again for a later view.
func (c *packChange) conflicts(later graph.View) bool {
	return later.Definitions() != c.view.Definitions() || later.LiveSources() != c.view.LiveSources() ||
		c.altersTypes && later.LastLoad() != c.view.LastLoad()
}

// checkPack checks a pack's schema and policies against what the tenant has, and adds what is new to the change.
func (l *Loader) checkPack(ctx context.Context, c *packChange, pack *ingest.Pack) error {
	old, now := c.view.Definitions(), l.Ledger.Now()
	if c.hasNewSchemaFile {
		if err := l.mergeSchemaFile(ctx, c, pack); err != nil {
			return err
		}
		c.isNewEdition = true
		c.warnings = append(c.warnings, newNodeArgumentWarnings(old.Schema, c.schema)...)
	}

	var problems input.Problems
	for _, p := range pack.Policies {
		i := slices.IndexFunc(old.Versions, func(v graph.Version) bool { return rules.SameVersion(v.Policy, p) })
		if i < 0 {
			c.entry.Policies = append(c.entry.Policies, p)
			c.policies = append(c.policies, p)
			problems.Add(pack.CutShort[p])
		} else if old.Versions[i].GetShadow() && !p.GetShadow() {
			problems.Errorf(p.GetName().GetPlace(),
				"%s was loaded in shadow, and a version never changes; to enforce it, give it a higher version too", rules.VersionName(p))
		} else if !input.EqualIgnoringPlaces(old.Versions[i].Policy, p) {
			problems.Errorf(p.GetName().GetPlace(),
				"%s differs from the version loaded at revision %d, and a version never changes; load the change as a higher version",
				rules.VersionName(p), old.Versions[i].Revision)
		}
	}
	for _, m := range pack.Maps {
		if !c.isRestart && !proto.Equal(storedMap(old.Packs, m.Name()), m.Stored) {
			c.entry.Maps = append(c.entry.Maps, m.Stored)
			problems.Add(ingest.Conversion{Map: m}.CheckSchema(c.schema))
		}
	}
	if c.isRestart {
		c.warnings = append(c.warnings, c.droppedVersions(now)...)
	} else {
		c.entry.Maps = append(c.entry.Maps, c.droppedMaps()...)
	}
	if problems.Err() != nil {
		return problems.Err()
	}
	set := rules.NewPolicySet(c.schema, c.policies)
	warnings, err := set.Check(now, c.entry.GetPolicies())
	if err == nil && !c.isRestart {
		err = c.checkDropped(now)
	}
	if err == nil {
		err = l.checkPackFitsSources(c, set)
	}
	if err != nil {
		return err
	}
	unreported, err := l.unreportedWarnings(ctx, c.view, c.schema, set)
	c.warnings = slices.Concat(c.warnings, warnings, pack.BookingWarnings(set), unreported)
	return err
}

// mergeSchemaFile merges a pack's schema into the tenant's, and refuses a result that stored facts do not fit.
func (l *Loader) mergeSchemaFile(ctx context.Context, c *packChange, pack *ingest.Pack) error {
	if err := c.extendSchema(pack.Schema); err != nil {
		return err
	}
	return l.checkStoredFacts(ctx, c)
}

// addTo writes the pack's entry, which prepared encodes, and a record for each of its versions.
func (c *packChange) addTo(b *ledger.Batch, prepared *record.PreparedEntry) {
	b.Add(prepared)
	for _, p := range c.entry.GetPolicies() {
		b.Put(record.Policy(p, c.policies))
	}
	if c.liveSources != nil {
		b.Add(c.liveSources)
	}
}

// mergedSchema returns the tenant's schema with added, and without the removable parts that the pack has dropped.
func (c *packChange) mergedSchema(added *storedv1.Schema) *storedv1.Schema {
	merged := schema.Without(schema.Merge(c.schema.Decl, added), c.removedParts())
	merged.FormerChanges = schema.FormerChanges(c.schema.Decl, merged)
	return merged
}

// extendSchema merges a declaration into the schema.
func (c *packChange) extendSchema(added *storedv1.Schema) (err error) {
	if merged := c.mergedSchema(added); !input.EqualIgnoringPlaces(merged, c.schema.Decl) {
		c.entry.Schema = merged
		c.schema, err = schema.New(merged)
	}
	return err
}

// checkMap checks a conversion's map against the tenant's schema, to which a built-in map may add. The conversion may be nil.
func (l *Loader) checkMap(view graph.View, conversion *ingest.Conversion) (*packChange, error) {
	c := &packChange{view: view, entry: &storedv1.Pack{}, schema: view.Definitions().Schema}
	if conversion == nil {
		return c, nil
	}
	if added := conversion.MissingSchema(c.schema); added != nil {
		err := c.extendSchema(added)
		if err == nil {
			_, err = rules.NewPolicySet(c.schema, view.Definitions().Policies()).Check(l.Ledger.Now(), nil)
		}
		if err != nil {
			return nil, fmt.Errorf("%w\nso the schema that %s needs does not fit this tenant's; `precept init --map %[2]s` gives a copy to adapt",
				err, conversion.Map.Name())
		}
	}
	return c, conversion.CheckSchema(c.schema)
}

// checkStoredFacts refuses a new schema that stored facts do not fit, and sets altersTypes.
func (l *Loader) checkStoredFacts(ctx context.Context, c *packChange) error {
	for _, change := range c.schema.Redefinitions(c.view.Definitions().Schema) {
		c.altersTypes = true
		ranges := []store.Range{store.Prefix(record.AnswerPrefix)}
		for _, t := range change.Types {
			ranges = append(ranges, store.Prefix(record.FactPrefix+t.Name+"/"))
		}
		err := logread.Each(l.Store.Scan(ctx, ranges...), func(_ record.WithPersonal, f *storedv1.Fact) error {
			isOfType := func(t *schema.Node) bool { return t.Name == value.Ref(f.GetNode()).Type() }
			if !slices.ContainsFunc(change.Types, isOfType) || !change.Breaks(f) {
				return nil
			}
			return input.At(change.Place, "%s, which would break stored facts such as one about %s; declare it under a new name",
				change.What, f.GetNode())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// newNodeArgumentWarnings warns of each new required argument that names a node. Nothing says which node earlier decisions were about.
func newNodeArgumentWarnings(old, s *schema.Schema) []string {
	var problems input.Problems
	for _, decl := range s.Decl.GetActions() {
		was := old.Actions[decl.GetName().GetText()]
		if was == nil {
			continue
		}
		isNew := func(n *schema.Node) bool { return !slices.Contains(was.Args.NodeTypes(), old.Nodes[n.Name]) }
		for _, arg := range s.Actions[was.Name].Args.Fields {
			if was.Args.Field(arg.Name) == nil && !arg.Optional && slices.ContainsFunc(arg.Type.NodeTypes(), isNew) {
				problems.Warnf(arg.Place, "earlier ALLOWs of %s lack this argument, so a cap on its node is unknown while they are in its window", was.Name)
			}
		}
	}
	return problems.Warnings
}
