package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/input"
	"github.com/precept-graph/precept/internal/ledger"
	"github.com/precept-graph/precept/internal/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// A definition is what a pack would make of a tenant's schema and policies.
type definition struct {
	entry         *storedv1.Pack
	schema        *schema.Schema
	policies      []*storedv1.Policy // old and new
	newSchemaFile bool
	redefines     bool // it is sound only as long as no more facts arrive
	warnings      []string
}

// define checks a pack's schema and policies against what the tenant has.
func (l *Loader) define(ctx context.Context, view graph.View, pack *ingest.Pack, atStart bool) (*definition, error) {
	old := view.Definitions()
	d := &definition{
		entry:  &storedv1.Pack{Files: []*storedv1.FileMark{pack.SchemaMark}, AtStart: atStart},
		schema: old.Schema, policies: old.Policies(), warnings: slices.Clone(pack.Warnings),
		newSchemaFile: !editions{old.Packs, atStart}.have(pack.SchemaMark),
	}
	if d.newSchemaFile {
		if err := d.extend(pack.Schema); err != nil {
			return nil, err
		}
		changes := d.schema.Changes(old.Schema)
		if err := l.checkStoredFacts(ctx, changes); err != nil {
			return nil, err
		}
		d.redefines = len(changes) > 0
		d.warnings = append(d.warnings, newLinks(old.Schema, d.schema)...)
	}

	var problems input.Problems
	for _, p := range pack.Policies {
		if name := p.GetName().GetText(); !slices.Contains(d.entry.GetPolicyNames(), name) {
			d.entry.PolicyNames = append(d.entry.PolicyNames, name)
		}
		i := slices.IndexFunc(old.Versions, func(v graph.Version) bool { return rules.SameVersion(v.Policy, p) })
		if i < 0 {
			d.entry.Policies, d.policies = append(d.entry.Policies, p), append(d.policies, p)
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
		if (editions{old.Packs, atStart}).lackMap(m.Stored) {
			d.entry.Maps = append(d.entry.Maps, m.Stored)
			problems.Add(ingest.Conversion{Map: m}.Fit(d.schema))
		}
	}
	if problems.Err() != nil {
		return nil, problems.Err()
	}
	warnings, err := rules.NewSet(d.schema, d.policies).Check(l.Ledger.Now(), d.entry.GetPolicies())
	d.warnings = slices.Concat(d.warnings, warnings, leftOut(old, pack, l.Ledger.Now()))
	return d, err
}

// addTo writes the pack's entry, of which draft is the encoding, and its versions.
func (d *definition) addTo(b *ledger.Batch, draft *record.Draft) {
	b.Add(draft)
	for _, p := range d.entry.GetPolicies() {
		b.Put(record.Policy(p, d.policies))
	}
}

// extend merges a declaration into the schema.
func (d *definition) extend(added *storedv1.Schema) (err error) {
	if merged := schema.Merge(d.schema.Decl, added); !input.SameMeaning(merged, d.schema.Decl) {
		d.entry.Schema = merged
		d.schema, err = schema.New(merged)
	}
	return err
}

// defineFor checks a map against what the tenant has, with what a built-in one adds to its schema.
func (l *Loader) defineFor(view graph.View, c *ingest.Conversion) (*definition, error) {
	d := &definition{entry: &storedv1.Pack{}, schema: view.Definitions().Schema}
	if c == nil {
		return d, nil
	}
	if added := c.Lacking(d.schema); added != nil {
		err := d.extend(added)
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
			ranges = append(ranges, store.Prefix(record.Facts+t.Name+"/"))
		}
		for owner, err := range record.Owners(l.Store.Scan(ctx, ranges...)) {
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
