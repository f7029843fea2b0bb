package load

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// minAsOfStep is how much later a source's as_of must be for a load's entry to record it. Every start reads the entries that do.
const minAsOfStep = time.Hour

// latestAsOf has the latest as_of of each source among some facts.
type latestAsOf map[string]int64

func (latest latestAsOf) add(f *storedv1.Fact) {
	if asOf, known := latest[f.GetSource()]; !known || asOf < f.GetAsOf() {
		latest[f.GetSource()] = f.GetAsOf()
	}
}

// newerThan returns those that are notably later than what a view has.
func (latest latestAsOf) newerThan(view graph.View) map[string]int64 {
	newer := maps.Clone(latest)
	maps.DeleteFunc(newer, func(source string, asOf int64) bool {
		recorded, known := view.LatestAsOf(source)
		return known && value.Instant(asOf) < recorded.Add(minAsOfStep)
	})
	return newer
}

// recordLatestAsOf adds its sources' latest as_of to a load's entry, and notes in the report those that are stale even so.
// The load must not be part of a pack.
func (f *fileLoad) recordLatestAsOf() (err error) {
	st := f.staged
	madeAt := f.AsOf
	if madeAt == nil && f.Conversion != nil && f.Conversion.Map.Current() {
		madeAt = &st.began
	}
	for _, source := range slices.Sorted(maps.Keys(st.latest)) {
		if madeAt != nil {
			st.latest[source] = max(st.latest[source], int64(min(*madeAt, st.began)))
		}
		newest := value.Instant(st.latest[source])
		if recorded, known := f.view.LatestAsOf(source); known {
			newest = max(newest, recorded)
		}
		if f.schema.Sources[source].StaleWhenSilent && newest.Add(graph.MaxSourceSilence) <= st.began {
			f.report.Notes = append(f.report.Notes, fmt.Sprintf(
				"%s: the newest word from %s is of %s, so its facts are stale; if the file is newer, give --as-of, and if they do not age, give the source \"fresh_for: ever\"",
				f.File.Name, source, newest.Time().Format(time.DateOnly)))
		}
	}
	st.load.LatestAsOf = st.latest.newerThan(f.view)
	if len(st.load.GetLatestAsOf()) > 0 {
		st.prepared, err = record.Prepare(&storedv1.Entry{Actor: f.by.GetName(), Kind: &storedv1.Entry_Load{Load: st.load}})
	}
	return err
}

// DateSources records each source's latest as_of in a tenant of format 5, whose loads did not. It reads
// all the facts once, and writes a load without facts. For any other tenant it does nothing.
func (l *Loader) DateSources(ctx context.Context) error {
	view := l.Graph.Head()
	if hasSourceDates(view) || view.HasEverReadLive() { // no tenant of format 5 has
		return nil
	}
	outside, err := l.loadsOutsidePacks(ctx, view)
	if err != nil || len(outside) == 0 {
		return err
	}
	newest := latestAsOf{}
	err = logread.Each(l.Store.Scan(ctx, store.Prefix(record.FactPrefix)), func(_ record.WithPersonal, f *storedv1.Fact) error {
		if outside[record.CommitKey(f.GetLoad())] {
			newest.add(f)
		}
		return nil
	})
	if err != nil {
		return err
	}
	root := record.Root(nil)
	load := &storedv1.Load{Id: newID(l.Ledger.Now()), File: "(the sources' newest words)", Root: root[:], LatestAsOf: newest}
	prepared, err := record.Prepare(&storedv1.Entry{Actor: access.Host, Kind: &storedv1.Entry_Load{Load: load}})
	if err != nil || len(newest) == 0 {
		return err
	}
	return l.Ledger.Commit(ctx, ledger.Write{EndsBatch: true, Build: func(b *ledger.Batch) error {
		if !hasSourceDates(b.View()) { // else another replica was quicker
			b.PutCommit(b.Add(prepared))
		}
		return nil
	}})[0]
}

func hasSourceDates(view graph.View) bool {
	for name := range view.Definitions().Schema.Sources {
		if _, known := view.LatestAsOf(name); known {
			return true
		}
	}
	return false
}

// loadsOutsidePacks returns the commit keys of the loads that are not a pack's. A pack's loads directly follow its entry.
func (l *Loader) loadsOutsidePacks(ctx context.Context, view graph.View) (map[string]bool, error) {
	outside := map[string]bool{}
	err := logread.Each(l.Store.Scan(ctx, store.Prefix(record.CommitPrefix)), func(rec record.WithPersonal, commit *storedv1.Commit) error {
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
		return nil
	})
	return outside, err
}

// undatedLines sums up a load's lines that have no as_of, and so take the time of the load. That
// makes each its source's latest assertion, although the file may be older than others.
type undatedLines struct {
	hasAny    bool
	hasExport bool   // one of them is from an export
	hasEnd    bool   // one of them has an end, past which it replaces what was said
	newest    *int64 // of the dates that a snapshot's lines gave themselves
}

func (u *undatedLines) add(f *storedv1.Fact) {
	if f.GetDated() {
		return
	}
	u.hasAny = true
	u.hasExport = u.hasExport || f.GetUndatedExport()
	u.hasEnd = u.hasEnd || f.ValidTo != nil && f.GetCovers() == nil && !f.GetRetract() && !f.GetCorrection()
	if f.OwnAsOf != nil && (u.newest == nil || f.GetOwnAsOf() > *u.newest) {
		u.newest = f.OwnAsOf
	}
}

// An orderCheck looks for a fact that a load would replace only because its undated lines count as the latest.
type orderCheck struct {
	file          string
	checksAge     bool          // the file was made at some unknown time, and is not about the present
	since         value.Instant // that time is no earlier than this
	checksPeriods bool          // a line has an end, and so may drop a later period
	err           error         // the first problem that it found
}

// orderCheck returns the check that a load needs.
func (u *undatedLines) orderCheck(view graph.View, file string, inPack bool) *orderCheck {
	if view.LastLoad() == 0 {
		return &orderCheck{}
	}
	return &orderCheck{
		file: file, checksAge: u.hasAny && inPack || u.hasExport, since: value.InstantOr(u.newest, value.Always), checksPeriods: u.hasEnd,
	}
}

func (c *orderCheck) needed() bool { return c.checksAge || c.checksPeriods }

func (c *orderCheck) visit(s graph.NodePreview) {
	if c.err == nil && c.checksPeriods {
		if loss := s.DroppedPeriod(); loss != nil {
			c.refuse(loss, `it would drop what %s said of %s from %s%s; to keep both periods, load them in one file or mark this one "correction": true; `+
				"to replace the other, say that this one is newer, with --as-of or an as_of",
				loss.Earlier.Source, loss.What, loss.Earlier.From, until(loss.Earlier.To))
		}
	}
	if c.err == nil && c.checksAge {
		if loss := s.OverwrittenDatedFact(c.since); loss != nil {
			c.refuse(loss, "it would undo what %s said of %s as of %s, and nothing tells whether the file is newer; say when it was made, with --as-of or an as_of",
				loss.Earlier.Source, loss.What, loss.Earlier.SourceAsOf())
		}
	}
}

func (c *orderCheck) refuse(loss *graph.Overwrite, format string, args ...any) {
	err := &input.Error{File: c.file, Message: fmt.Sprintf(format, args...)}
	if loss.Staged.Covers() == nil { // a map's snapshot is no row of the file
		err.Line = int(loss.Staged.Stored().GetLine())
	}
	c.err = err
}

func until(end value.Instant) string {
	if end == value.Forever {
		return " on"
	}
	return " to " + end.String()
}

// checkUndated refuses a pack's fact file whose undated lines would undo newer ones.
func (p *packLoad) checkUndated(ctx context.Context, st *stagedLoad) error {
	c := st.undated.orderCheck(p.view, st.load.GetFile(), true)
	if !c.needed() {
		return nil
	}
	err := p.compare(ctx, p.view, p.schema, st, c.visit)
	return cmp.Or(err, c.err)
}
