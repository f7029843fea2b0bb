package load

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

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
	l.resolveReads(d, l.Sources, &problems).checkLookups(rules.NewPolicySet(d.Schema, d.Policies()).Lookups(l.Ledger.Now()), &problems)
	return problems.Warnings, problems.Err()
}

// checkPackFitsSources refuses a pack with which a read could not work, or that searches what no read serves.
// If the pack's maps give other fields live than before, it notes that in the change.
func (l *Loader) checkPackFitsSources(c *packChange, set *rules.PolicySet) error {
	logged := c.view.LiveSources()
	if logged == nil && l.Sources == nil {
		return nil
	}
	d := &graph.Definitions{Schema: c.schema, Packs: append(slices.Clip(c.view.Definitions().Packs), c.entry)}
	var problems, ofLogged input.Problems
	sources := l.Sources
	if sources == nil {
		sources = loggedSources(logged)
	}
	l.resolveReads(d, sources, &problems).checkLookups(set.Lookups(l.Ledger.Now()), &problems)
	c.warnings = append(c.warnings, problems.Warnings...)
	if err := problems.Err(); err != nil || logged == nil {
		return err
	}
	// If a logged read no longer fits, this process is starting with another file, and is about to log that.
	if now := l.resolveReads(d, loggedSources(logged), &ofLogged).stored; ofLogged.Err() == nil && !proto.Equal(now, logged.LiveSources) {
		var err error
		c.liveSources, err = prepareSources(now)
		return err
	}
	return nil
}

// loggedSources returns the reads that the log has, without their queries. It takes nil for none.
func loggedSources(logged *graph.LiveSources) (sources []*live.Source) {
	if logged == nil {
		return nil
	}
	for _, stored := range logged.GetSources() {
		s := &live.Source{Name: stored.GetName()}
		for _, read := range stored.GetReads() {
			s.Reads = append(s.Reads, &live.Read{Name: read.GetName(), Map: &storedv1.Text{Text: read.GetMap()}})
		}
		sources = append(sources, s)
	}
	return sources
}

// resolvedReads are the reads of some sources under some definitions.
type resolvedReads struct {
	schema *schema.Schema
	reads  map[string][]*ingest.LiveRead // by source
	stored *storedv1.LiveSources         // what the log keeps of them
}

// resolveReads resolves those whose sources the schema has. A source may come more than once.
func (l *Loader) resolveReads(d *graph.Definitions, sources []*live.Source, problems *input.Problems) resolvedReads {
	all := resolvedReads{d.Schema, map[string][]*ingest.LiveRead{}, &storedv1.LiveSources{}}
	byName := map[string]*storedv1.LiveSource{}
	for _, s := range sources {
		for _, read := range s.Reads {
			stored := cmp.Or(byName[s.Name], &storedv1.LiveSource{Name: s.Name})
			byName[s.Name] = stored
			stored.Reads = append(stored.Reads, &storedv1.LiveRead{Name: read.Name, Map: read.Map.GetText()})
			if d.Schema.Sources[s.Name] == nil {
				continue
			}
			resolved, err := l.ResolveRead(d, s, read, nil)
			problems.Add(err)
			if err == nil {
				all.reads[s.Name] = append(all.reads[s.Name], resolved)
				stored.Fields = append(stored.Fields, resolved.Gives()...)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		s := byName[name]
		slices.SortFunc(s.Reads, func(a, b *storedv1.LiveRead) int { return cmp.Compare(a.GetName(), b.GetName()) })
		s.Fields = slices.Compact(slices.Sorted(slices.Values(s.GetFields())))
		all.stored.Sources = append(all.stored.Sources, s)
	}
	return all
}

// checkLookups refuses each search of a live type that no read serves, and warns of each live list that no read gives whole.
func (all resolvedReads) checkLookups(lookups []rules.Lookup, problems *input.Problems) {
	sources := graph.NewLiveSources(all.stored, 0)
	for _, lookup := range lookups {
		f := lookup.Field
		for _, source := range f.Feeders {
			for _, owner := range all.ownersOf(f) {
				name := owner.Name + "." + f.Name
				covers := func(read *ingest.LiveRead) bool { return read.Covers(owner, f) }
				switch isLive := sources.IsLive(source.Name, owner, f); {
				case sources.HasRead(source.Name, name):
				case f.Edge == nil && (isLive || sources.IsLive(source.Name, owner, owner.Existence)):
					problems.Errorf(lookup.Place, "%s is read live from %s, and no read serves this search; add the read %s to the sources file", owner.Name, source.Name, name)
				case isLive && !slices.ContainsFunc(all.reads[source.Name], covers):
					problems.Warnf(lookup.Place, "%s is read live from %s, and no read gives the whole list, so a request that needs it is held back; "+
						"add the read %[1]s to the sources file", name, source.Name)
				}
			}
		}
	}
}

// ownersOf returns the types that have a field.
func (all resolvedReads) ownersOf(f *schema.Field) []*schema.Node {
	switch {
	case f.Edge == nil:
		typ, _, _ := strings.Cut(f.QualifiedName, ".")
		return []*schema.Node{all.schema.Nodes[typ]}
	case f.QualifiedName == f.Edge.Name:
		return f.Edge.From.Nodes
	}
	return f.Edge.To.Nodes
}

func prepareSources(sources *storedv1.LiveSources) (*record.PreparedEntry, error) {
	return record.Prepare(&storedv1.Entry{Actor: access.Host, Kind: &storedv1.Entry_LiveSources{LiveSources: sources}})
}

// LogSources records what the sources file reads live, unless the log says the same. From then on
// every replica ignores what those sources have loaded of it, even one that cannot read them.
//
// To drop a read that the log has would bring back old loaded facts, on every replica. So unless mayDrop is set, it keeps such reads, and returns them.
func (l *Loader) LogSources(ctx context.Context, mayDrop bool) (kept []string, _ error) {
	err := l.Ledger.Commit(ctx, ledger.Write{EndsBatch: true, Build: func(b *ledger.Batch) error {
		d, logged := b.View().Definitions(), b.View().LiveSources()
		wanted := l.resolveReads(d, l.Sources, &input.Problems{}).stored
		kept = nil
		if !mayDrop {
			var more []*live.Source
			more, kept = l.readsToKeep(d, logged, graph.NewLiveSources(wanted, 0))
			wanted = l.resolveReads(d, slices.Concat(l.Sources, more), &input.Problems{}).stored
		}
		if logged == nil && len(wanted.GetSources()) == 0 || logged != nil && proto.Equal(logged.LiveSources, wanted) {
			return nil
		}
		prepared, err := prepareSources(wanted)
		if err == nil {
			b.Add(prepared)
		}
		return err
	}})[0]
	return kept, err
}

// readsToKeep returns the logged reads that a sources file lacks, and that give something which it does not. It also returns their names.
func (l *Loader) readsToKeep(d *graph.Definitions, logged, wanted *graph.LiveSources) (sources []*live.Source, names []string) {
	for _, s := range loggedSources(logged) {
		var given []string
		for _, other := range wanted.GetSources() {
			if other.GetName() == s.Name {
				given = other.GetFields()
			}
		}
		s.Reads = slices.DeleteFunc(s.Reads, func(read *live.Read) bool {
			resolved, err := l.ResolveRead(d, s, read, nil)
			return err != nil || wanted.HasRead(s.Name, read.Name) ||
				!slices.ContainsFunc(resolved.Gives(), func(field string) bool { return !slices.Contains(given, field) })
		})
		for _, read := range s.Reads {
			names = append(names, s.Name+"'s "+read.Name)
		}
		sources = append(sources, s)
	}
	return sources, names
}
