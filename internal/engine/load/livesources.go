package load

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// ResolveRead checks one read of a source against some definitions, and finds its map.
func (l *Loader) ResolveRead(d *graph.Definitions, source *live.Source, read *live.Read, key ingest.HashKey) (*ingest.LiveRead, error) {
	m, err := l.mapIn(d, read.Map.GetText())
	if err != nil {
		return nil, input.At(read.Map.GetPlace(), "%v", err)
	}
	return ingest.ResolveRead(d.Schema, read, ingest.Conversion{Map: m, Source: source.Name, Key: key})
}

// CheckSources finds the ways in which the sources file does not fit the tenant's schema, maps and policies.
func (l *Loader) CheckSources() (warnings []string, err error) {
	d := l.Graph.Head().Definitions()
	var problems input.Problems
	for _, s := range l.Sources {
		if len(d.Schema.Sources) == 0 {
			problems.Warnf(s.Place, "the tenant has no schema yet, so %s is checked when a pack declares it", s.Name)
		} else if d.Schema.Sources[s.Name] == nil {
			problems.Errorf(s.Place, "the schema has no source %s%s", input.Quote(s.Name), input.HintFromKeys(s.Name, d.Schema.Sources))
		}
	}
	l.checkReads(d, rules.NewPolicySet(d.Schema, d.Policies()), &problems)
	return problems.Warnings, problems.Err()
}

// checkPackFitsSources refuses a pack with which a read could not work, or that searches what no read serves.
func (l *Loader) checkPackFitsSources(c *packChange, set *rules.PolicySet) error {
	var problems input.Problems
	l.checkReads(&graph.Definitions{Schema: c.schema, Packs: append(slices.Clip(c.view.Definitions().Packs), c.entry)}, set, &problems)
	c.warnings = append(c.warnings, problems.Warnings...)
	return problems.Err()
}

func (l *Loader) checkReads(d *graph.Definitions, set *rules.PolicySet, problems *input.Problems) {
	sources := l.Graph.Head().LiveSources()
	if l.Sources != nil {
		sources = &graph.LiveSources{LiveSources: l.liveSources()}
	} else if sources == nil {
		return
	}
	coversLists := map[[2]string]bool{} // by source and type
	for _, s := range l.Sources {
		for i := 0; i < len(s.Reads) && d.Schema.Sources[s.Name] != nil; i++ {
			read, err := l.ResolveRead(d, s, s.Reads[i], nil)
			problems.Add(err)
			if err == nil && read.MayCoverLists() {
				coversLists[[2]string{s.Name, read.Name}] = true
			}
		}
	}
	fields := sources.In(d.Schema)
	for _, lookup := range set.Lookups(l.Ledger.Now()) {
		f := lookup.Field
		for _, source := range f.Feeders {
			if !fields.IsLive(source.Name, f) {
				continue
			} else if f.Edge == nil && !fields.HasRead(source.Name, f.QualifiedName) {
				problems.Errorf(lookup.Place, "%s is read live from %s, and no read serves this search; add the read %[1]s to the sources file", f.QualifiedName, source.Name)
			}
			for _, owner := range ownersOfList(f) {
				if name := owner.Name + "." + f.Name; !fields.HasRead(source.Name, name) && !coversLists[[2]string{source.Name, owner.Name}] {
					problems.Warnf(lookup.Place, "%s is read live from %s, and no read gives the whole list; add the read %[1]s to the sources file", name, source.Name)
				}
			}
		}
	}
}

// ownersOfList returns the types that have a list. There are none for a property.
func ownersOfList(f *schema.Field) []*schema.Node {
	switch {
	case f.Edge == nil:
		return nil
	case f == f.Edge.Forward:
		return f.Edge.From.Nodes
	}
	return f.Edge.To.Nodes
}

// liveSources returns what the log keeps of the sources file.
func (l *Loader) liveSources() *storedv1.LiveSources {
	all := &storedv1.LiveSources{}
	for _, s := range l.Sources {
		source := &storedv1.LiveSource{Name: s.Name}
		for _, read := range s.Reads {
			source.Reads = append(source.Reads, read.Name)
		}
		slices.Sort(source.Reads)
		if len(source.GetReads()) > 0 {
			all.Sources = append(all.Sources, source)
		}
	}
	slices.SortFunc(all.Sources, func(a, b *storedv1.LiveSource) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return all
}

// LogSources records which sources the sources file reads live, unless the log says the same. From then on
// every replica ignores what those sources have loaded, even one that cannot read them.
func (l *Loader) LogSources(ctx context.Context) error {
	wanted := l.liveSources()
	prepared, err := record.Prepare(&storedv1.Entry{Actor: access.Host, Kind: &storedv1.Entry_LiveSources{LiveSources: wanted}})
	if err != nil {
		return err
	}
	return l.Ledger.Commit(ctx, ledger.Write{EndsBatch: true, Build: func(b *ledger.Batch) error {
		logged := &storedv1.LiveSources{}
		if sources := b.View().LiveSources(); sources != nil {
			logged = sources.LiveSources
		}
		if !proto.Equal(logged, wanted) {
			b.Add(prepared)
		}
		return nil
	}})[0]
}
