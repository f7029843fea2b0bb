package load

import (
	"context"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/input"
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
	if merged := schema.Merge(old.Schema.Decl, pack.Schema); d.newSchemaFile && !input.SameMeaning(merged, old.Schema.Decl) {
		var err error
		if d.schema, err = schema.New(merged); err != nil {
			return nil, err
		}
		changes := d.schema.Changes(old.Schema)
		if err := l.checkStoredFacts(ctx, changes); err != nil {
			return nil, err
		}
		d.entry.Schema, d.redefines = merged, len(changes) > 0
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
		} else if !input.SameMeaning(old.Versions[i].Policy, p) {
			problems.Errorf(p.GetName().GetPlace(),
				"%s differs from the version loaded at revision %d, and a version never changes; load the change as a higher version",
				rules.Title(p), old.Versions[i].Revision)
		}
	}
	if problems.Err() != nil {
		return nil, problems.Err()
	}
	warnings, err := rules.NewSet(d.schema, d.policies).Check(l.Ledger.Now(), d.entry.GetPolicies())
	d.warnings = slices.Concat(d.warnings, warnings, leftOut(old, pack, l.Ledger.Now()))
	return d, err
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
