package load

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// A packChange is what a pack would make of a tenant's schema and policies.
type packChange struct {
	entry       *storedv1.Pack
	schema      *schema.Schema
	policies    []*storedv1.Policy // old and new
	altersTypes bool               // it is sound only as long as no more facts arrive
	warnings    []string

	earlierEditions  editions // of this pack
	otherPacks       packs
	hasNewSchemaFile bool
	matchedByContent bool // it is taken for the earlier editions only by what it holds
	isNewEdition     bool // it differs from the last, if only by what it has dropped
	isRestart        bool // see [editions.isRestart]
}

// identifyPack finds a pack among the tenant's, and begins its definition.
func identifyPack(view graph.View, pack *ingest.Pack, facts []*storedv1.FileMark, from Origin) *packChange {
	old := view.Definitions()
	d := &packChange{entry: newPackEntry(pack, from), schema: old.Schema, policies: old.Policies(), warnings: slices.Clone(pack.Warnings), otherPacks: packsAt(view)}
	d.entry.Files = append(d.entry.Files, facts...)
	_, needsOthers := schema.New(pack.Schema)
	if i := d.otherPacks.find(d.entry, old, needsOthers == nil); i >= 0 {
		d.earlierEditions = d.otherPacks[i]
		d.otherPacks, d.entry.Edition.First = slices.Delete(d.otherPacks, i, i+1), d.earlierEditions[0].revision
	}
	last := d.earlierEditions.last()
	d.isRestart = d.earlierEditions.isRestart(d.entry, pack.Maps)
	d.matchedByContent = !slices.ContainsFunc(d.earlierEditions, func(e edition) bool { return e.isSurelySamePack(d.entry.GetEdition()) })
	if d.isRestart {
		d.isNewEdition = last.GetEdition() == nil && last.hasSameContents(d.entry) // it gains a name
	} else {
		d.isNewEdition = d.matchedByContent || !last.hasSameContents(d.entry) || !sameContent(d.earlierEditions.factFiles(), facts) && len(facts) > 0
	}
	d.hasNewSchemaFile = !d.isRestart && (!hasFile(last.GetFiles(), pack.SchemaMark) || len(except(schema.Parts(pack.Schema), schema.Parts(old.Schema.Decl))) > 0)
	return d
}

// checkPack checks a pack's schema and policies against what the tenant has.
func (l *Loader) checkPack(ctx context.Context, view graph.View, pack *ingest.Pack, facts []*storedv1.FileMark, from Origin) (*packChange, error) {
	old, now, d := view.Definitions(), l.Ledger.Now(), identifyPack(view, pack, facts, from)
	if d.hasNewSchemaFile {
		if err := d.extendSchema(pack.Schema); err != nil {
			return nil, err
		}
		d.isNewEdition = true
		changes := d.schema.Changes(old.Schema)
		if err := l.checkStoredFacts(ctx, changes); err != nil {
			return nil, err
		}
		d.altersTypes = len(changes) > 0
		d.warnings = append(d.warnings, newNodeArgumentWarnings(old.Schema, d.schema)...)
	}

	var problems input.Problems
	for _, p := range pack.Policies {
		i := slices.IndexFunc(old.Versions, func(v graph.Version) bool { return rules.SameVersion(v.Policy, p) })
		if i < 0 {
			d.entry.Policies, d.policies = append(d.entry.Policies, p), append(d.policies, p)
			problems.Add(pack.CutShort[p])
		} else if old.Versions[i].GetShadow() && !p.GetShadow() {
			problems.Errorf(p.GetName().GetPlace(),
				"%s was loaded in shadow, and a version never changes; to enforce it, give it a higher version too", rules.Title(p))
		} else if !input.SameMeaning(old.Versions[i].Policy, p) {
			problems.Errorf(p.GetName().GetPlace(),
				"%s differs from the version loaded at revision %d, and a version never changes; load the change as a higher version",
				rules.Title(p), old.Versions[i].Revision)
		}
	}
	for _, m := range pack.Maps {
		if !d.isRestart && !proto.Equal(storedMap(old.Packs, m.Name()), m.Stored) {
			d.entry.Maps = append(d.entry.Maps, m.Stored)
			problems.Add(ingest.Conversion{Map: m}.Fit(d.schema))
		}
	}
	if d.isRestart {
		d.warnings = append(d.warnings, d.droppedVersions(now)...)
	} else {
		d.entry.Maps = append(d.entry.Maps, d.droppedMaps(old)...)
	}
	if problems.Err() != nil {
		return nil, problems.Err()
	}
	warnings, err := rules.NewSet(d.schema, d.policies).Check(now, d.entry.GetPolicies())
	if err == nil && !d.isRestart {
		err = d.checkDropped(now)
	}
	d.warnings = append(d.warnings, warnings...)
	return d, err
}

// addTo writes the pack's entry, of which draft is the encoding, and its versions.
func (d *packChange) addTo(b *ledger.Batch, draft *record.PreparedEntry) {
	b.Add(draft)
	for _, p := range d.entry.GetPolicies() {
		b.Put(record.Policy(p, d.policies))
	}
}

// mergedSchema returns the schema with a declaration, and without what it can lose of that which the pack has dropped.
func (d *packChange) mergedSchema(added *storedv1.Schema) *storedv1.Schema {
	return schema.Without(schema.Merge(d.schema.Decl, added), d.removedParts())
}

// extendSchema merges a declaration into the schema.
func (d *packChange) extendSchema(added *storedv1.Schema) (err error) {
	if merged := d.mergedSchema(added); !input.SameMeaning(merged, d.schema.Decl) {
		d.entry.Schema = merged
		d.schema, err = schema.New(merged)
	}
	return err
}

// checkMap checks a map against what the tenant has, with what a built-in one adds to its schema.
func (l *Loader) checkMap(view graph.View, c *ingest.Conversion) (*packChange, error) {
	d := &packChange{entry: &storedv1.Pack{}, schema: view.Definitions().Schema}
	if c == nil {
		return d, nil
	}
	if added := c.Lacking(d.schema); added != nil {
		err := d.extendSchema(added)
		if err == nil {
			_, err = rules.NewSet(d.schema, view.Definitions().Policies()).Check(l.Ledger.Now(), nil)
		}
		if err != nil {
			return nil, fmt.Errorf("%w\nso the schema that %s needs does not fit this tenant's; `precept init --map %[2]s` gives a copy to adapt", err, c.Map.Name())
		}
	}
	return d, c.Fit(d.schema)
}

func (l *Loader) checkStoredFacts(ctx context.Context, changes []schema.Change) error {
	for _, c := range changes {
		var ranges []store.Range
		for _, t := range c.Types {
			ranges = append(ranges, store.Prefix(record.FactPrefix+t.Name+"/"))
		}
		for owner, err := range record.JoinPersonal(l.Store.Scan(ctx, ranges...)) {
			var f storedv1.Fact
			if err == nil {
				err = record.Decode(owner.Record, &f)
			}
			if err != nil {
				return err
			}
			if c.Breaks(&f) {
				return input.At(c.Place, "%s, which would break stored facts such as one about %s; declare it under a new name", c.What, f.GetNode())
			}
		}
	}
	return nil
}
