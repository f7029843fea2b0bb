package load

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// minAsOfStep is how much newer a source's word must be for its load to note it. Every start reads the loads that do.
const minAsOfStep = time.Hour

// latestAsOf has the date of the newest word of each source among some facts.
type latestAsOf map[string]int64

func (n latestAsOf) add(f *storedv1.Fact) {
	if asOf, spoke := n[f.GetSource()]; !spoke || asOf < f.GetAsOf() {
		n[f.GetSource()] = f.GetAsOf()
	}
}

// newerThan returns those that tell a view something new.
func (n latestAsOf) newerThan(view graph.View) map[string]int64 {
	news := maps.Clone(n)
	maps.DeleteFunc(news, func(source string, asOf int64) bool {
		noted, spoke := view.LatestAsOf(source)
		return spoke && value.Instant(asOf) < noted.Add(minAsOfStep)
	})
	return news
}

// recordLatestAsOf has a load's entry say when its sources last spoke, and its report name those that are stale all the same.
// The load must be no part of a pack.
func (f *fileLoad) recordLatestAsOf() (err error) {
	st, madeAt := f.staged, f.AsOf
	if madeAt == nil && f.Conversion != nil && f.Conversion.Map.Current() {
		madeAt = &st.began
	}
	for _, source := range slices.Sorted(maps.Keys(st.latest)) {
		if madeAt != nil {
			st.latest[source] = max(st.latest[source], int64(min(*madeAt, st.began)))
		}
		newest := value.Instant(st.latest[source])
		if noted, spoke := f.view.LatestAsOf(source); spoke {
			newest = max(newest, noted)
		}
		if f.change.schema.Sources[source].StaleWhenSilent && newest.Add(graph.MaxSourceSilence) <= st.began {
			f.report.Notes = append(f.report.Notes, fmt.Sprintf(
				"%s: the newest word from %s is of %s, so its facts are stale; if the file is newer, give --as-of, and if they do not age, give the source \"fresh_for: ever\"",
				f.File.Name, source, newest.Time().Format(time.DateOnly)))
		}
	}
	st.load.Newest = st.latest.newerThan(f.view)
	if len(st.load.GetNewest()) > 0 {
		st.prepared, err = record.Prepare(&storedv1.Entry{Actor: f.actor.Name, Kind: &storedv1.Entry_Load{Load: st.load}})
	}
	return err
}

// DateSources notes the newest word of each source in a tenant of format 5, whose loads did not. It reads
// all the facts once, and writes a load of none. For any other tenant it does nothing.
func (l *Loader) DateSources(ctx context.Context, actor string) error {
	view := l.Graph.Head()
	if hasSourceDates(view) {
		return nil
	}
	outside, err := l.loadsOutsidePacks(ctx, view)
	if err != nil || len(outside) == 0 {
		return err
	}
	newest := latestAsOf{}
	for rec, err := range l.Store.Scan(ctx, store.Prefix(record.FactPrefix)) {
		var f storedv1.Fact
		if err == nil && rec.Label == record.LabelFact {
			err = record.Decode(rec, &f)
		}
		if err != nil {
			return err
		} else if outside[record.CommitKey(f.GetLoad())] {
			newest.add(&f)
		}
	}
	root := record.Root(nil)
	load := &storedv1.Load{Id: newID(l.Ledger.Now()), File: "(the sources' newest words)", Root: root[:], Newest: newest}
	draft, err := record.Prepare(&storedv1.Entry{Actor: actor, Kind: &storedv1.Entry_Load{Load: load}})
	if err != nil || len(newest) == 0 {
		return err
	}
	return l.Ledger.Commit(ctx, ledger.Write{EndsBatch: true, Build: func(b *ledger.Batch) error {
		if !hasSourceDates(b.View()) { // else another replica was quicker
			b.Put(record.Commit(load, b.Add(draft).GetRevision()))
		}
		return nil
	}})[0]
}

func hasSourceDates(view graph.View) bool {
	for name := range view.Definitions().Schema.Sources {
		if _, spoke := view.LatestAsOf(name); spoke {
			return true
		}
	}
	return false
}

// loadsOutsidePacks returns the keys of their commits. A pack's loads are of its own files, and are written along with its entry.
func (l *Loader) loadsOutsidePacks(ctx context.Context, view graph.View) (map[string]bool, error) {
	outside := map[string]bool{}
	for rec, err := range l.Store.Scan(ctx, store.Prefix(record.CommitPrefix)) {
		var commit storedv1.Commit
		if err == nil {
			err = record.Decode(rec, &commit)
		}
		if err != nil {
			return nil, err
		}
		d := view.At(commit.GetRevision()).Definitions()
		var files []*storedv1.FileMark
		if len(d.Packs) > 0 {
			files = d.Packs[len(d.Packs)-1].GetFiles()
		}
		ofPack := commit.GetRevision() < d.Revision+uint64(len(files)) &&
			slices.ContainsFunc(files, func(f *storedv1.FileMark) bool { return f.GetName() == commit.GetFile() })
		if !ofPack {
			outside[rec.Key] = true
		}
	}
	return outside, nil
}
