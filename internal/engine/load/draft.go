package load

import (
	"context"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// Draft checks a pack's schema and policies as a load would, and returns what they would change.
// Unlike a load, it takes a pack with no schema, and a version that was edited in place.
func (l *Loader) Draft(ctx context.Context, view graph.View, files []ingest.File, folder *preceptv1.Folder) (changes *storedv1.Pack, warnings []string, err error) {
	whole := slices.ContainsFunc(files, func(f ingest.File) bool { return !strings.Contains(f.Name, "/") })
	if !whole {
		files = append(files, ingest.Text("schema.yaml", "{}"))
	}
	pack, err := ingest.ParsePack(files)
	if err != nil {
		return nil, nil, err
	}
	old, d := view.Definitions(), identifyPack(view, pack, nil, Origin{Folder: folder})
	if !whole {
		d.earlierEditions = nil
	}
	if d.hasNewSchemaFile {
		if err = d.extendSchema(pack.Schema); err == nil {
			err = l.checkStoredFacts(ctx, d.schema.Changes(old.Schema))
		}
		if err != nil {
			return nil, nil, err
		}
	}
	for _, p := range pack.Policies {
		switch i := slices.IndexFunc(d.policies, func(q *storedv1.Policy) bool { return rules.SameVersion(p, q) }); {
		case i < 0:
			d.policies = append(d.policies, p)
		case input.SameMeaning(d.policies[i], p):
			continue
		default:
			d.policies[i] = p
			pack.Warnings = append(pack.Warnings, rules.Title(p)+" is already loaded, and a version never changes; to load this draft, give it a higher version")
		}
		d.entry.Policies = append(d.entry.Policies, p)
	}
	warnings, err = rules.NewSet(d.schema, d.policies).Check(l.Ledger.Now(), d.entry.GetPolicies())
	if err == nil {
		err = d.checkDropped(l.Ledger.Now())
	}
	return d.entry, append(pack.Warnings, warnings...), err
}
