package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// deletedLines names the load that retracts the lines that were deleted from a pack's fact files.
const deletedLines = "deleted lines"

// A factPlan is what to load and retract, so that a tenant holds just the facts that a pack has now.
type factPlan struct {
	mustLoad    []bool // for each file
	retractions []*storedv1.Fact
}

// planFacts picks the files that have changed, and those that must be loaded again after them to keep
// the pack's order. It retracts what the last edition asserted and this one does not.
func (l *Loader) planFacts(
	ctx context.Context, view graph.View, change *packChange, files []*ingest.FactFile, times ingest.Times,
) (*factPlan, error) {
	plan := &factPlan{mustLoad: make([]bool, len(files))}
	oldFiles, newFiles := change.earlierEditions.factFiles(), change.entry.GetFiles()[1:]
	last := change.earlierEditions.last()
	awaitedApproval := last.contents.GetNoFacts() && last.hasSameContents(change.entry)
	if change.isRestart && !awaitedApproval || sameContent(oldFiles, newFiles) && change.entry.GetSchema() == nil {
		return plan, nil
	}
	isSurelySamePack := change.earlierEditions.lastWithFacts().isSurelySamePack(change.entry.GetEdition())
	if len(files) == 0 && (!isSurelySamePack || packName(change.entry.GetEdition()) == "") { // someone sends only the rules
		change.entry.Edition.NoFacts = len(oldFiles) > 0
		return plan, nil
	}
	var shared []*storedv1.FileMark
	for _, p := range change.otherPacks {
		shared = append(shared, p.factFiles()...)
	}
	renamed := sameContent(oldFiles, newFiles)
	for i, m := range newFiles {
		plan.mustLoad[i] = !renamed && !hasFile(oldFiles, m) && !hasFile(shared, m)
	}
	if len(oldFiles) == 0 {
		return plan, nil
	}

	assertions := make([][]assertion, len(files)) // reading every file also checks that it still fits the schema
	for i, file := range files {
		for f, err := range file.Facts(change.schema, times) {
			if err != nil {
				return nil, err
			}
			assertions[i] = append(assertions[i], assertionsOf(f.Fact, file.Name, change.schema)...)
		}
	}
	replaced := slices.DeleteFunc(slices.Clone(oldFiles), func(m *storedv1.FileMark) bool {
		return renamed || hasFile(newFiles, m) || hasFile(shared, m)
	})
	old, ownLoads, err := l.earlierAssertions(ctx, change, replaced)
	if err != nil {
		return nil, err
	}
	current := indexAssertions(assertions, plan.mustLoad, times.Now)
	affected := newAffectedKeys()
	old = slices.DeleteFunc(old, func(a assertion) bool { return len(current.periodsToRetract(a)) == 0 })
	for _, a := range old {
		affected.add(a)
	}
	for i := range files {
		plan.mustLoad[i] = plan.mustLoad[i] || slices.ContainsFunc(assertions[i], affected.orderMatters)
		if plan.mustLoad[i] {
			for _, a := range assertions[i] {
				affected.add(a)
			}
		}
	}
	plan.retractions, err = indexAssertions(assertions, plan.mustLoad, times.Now).retract(ctx, view, old, ownLoads)
	if err == nil && !isSurelySamePack && len(plan.retractions) > 0 {
		first := plan.retractions[0]
		err = change.refusal(fmt.Sprintf("the pack has lost facts, such as line %d, %s%s", first.GetLine(), first.GetRef(), loadFirstHint))
	}
	return plan, err
}

func hasFile(all []*storedv1.FileMark, m *storedv1.FileMark) bool {
	return slices.ContainsFunc(all, func(other *storedv1.FileMark) bool {
		return other.GetName() == m.GetName() && slices.Equal(other.GetDigest(), m.GetDigest())
	})
}

// earlierAssertions reads what some fact files asserted when they were last loaded. ownLoads has the revisions of all the pack's loads.
func (l *Loader) earlierAssertions(
	ctx context.Context, change *packChange, files []*storedv1.FileMark,
) (assertions []assertion, ownLoads map[uint64]bool, _ error) {
	ownLoads = map[uint64]bool{}
	// The other packs are searched too, since a file that two packs had was loaded by only one.
	for i, p := range append(packs{change.earlierEditions}, change.otherPacks...) {
		for _, e := range slices.Backward(p) {
			if len(files) == 0 && i > 0 {
				break
			}
			loads, err := l.loadsOf(ctx, e)
			if err != nil {
				return nil, nil, err
			}
			for n, load := range loads {
				at := slices.IndexFunc(files, func(m *storedv1.FileMark) bool {
					return hasFile(e.GetFiles(), &storedv1.FileMark{Name: load.GetFile(), Digest: m.GetDigest()})
				})
				ownLoads[e.revision+1+uint64(n)] = i == 0 || at >= 0
				if at < 0 {
					continue
				}
				err := l.eachFact(ctx, load, func(f *storedv1.Fact) {
					assertions = append(assertions, assertionsOf(f, load.GetFile(), change.schema)...)
				})
				if err != nil {
					return nil, nil, err
				}
				files = slices.Delete(files, at, at+1)
			}
		}
	}
	return assertions, ownLoads, nil
}

// loadsOf returns the loads that were written with an edition. Their entries come right after its own.
func (l *Loader) loadsOf(ctx context.Context, e edition) (loads []*storedv1.Load, _ error) {
	var first *record.Entry
	for entry, err := range record.ScanEntries(ctx, l.Store, e.revision, e.revision+uint64(len(e.GetFiles()))) {
		if err != nil {
			return nil, err
		} else if first == nil {
			first = entry
			continue
		}
		file := entry.GetLoad().GetFile()
		listed := file == deletedLines || slices.ContainsFunc(e.GetFiles(), func(m *storedv1.FileMark) bool { return m.GetName() == file })
		if !listed || entry.GetTime() != first.GetTime() {
			break
		}
		loads = append(loads, entry.GetLoad())
	}
	return loads, nil
}

func (l *Loader) eachFact(ctx context.Context, load *storedv1.Load, visit func(*storedv1.Fact)) error {
	for n := range load.GetChunks() {
		chunk, err := readChunk(ctx, l.Store, load, n)
		if err != nil {
			return err
		}
		recs, err := l.Store.Get(ctx, chunk.GetKeys())
		if err != nil {
			return err
		} else if len(recs) != len(chunk.GetKeys()) {
			return fmt.Errorf("the store has lost facts of %s", load.GetFile())
		}
		for _, rec := range recs {
			f := &storedv1.Fact{}
			if err := record.Decode(rec, f); err != nil {
				return err
			}
			visit(f)
		}
	}
	return nil
}

// packAssertions is what a pack's files assert now.
type packAssertions struct {
	all, loading map[assertionKey][]assertion // of all its files, and of those that will be loaded
	moving       map[movingEdge]bool
	now          value.Instant
}

func indexAssertions(files [][]assertion, load []bool, now value.Instant) packAssertions {
	s := packAssertions{map[assertionKey][]assertion{}, map[assertionKey][]assertion{}, map[movingEdge]bool{}, now}
	for i, assertions := range files {
		for _, a := range assertions {
			s.all[a.assertionKey] = append(s.all[a.assertionKey], a)
			if load[i] {
				s.loading[a.assertionKey] = append(s.loading[a.assertionKey], a)
			}
			if a.fact.GetMoves() {
				s.moving[movingEdge{a.source, a.topic, a.key}] = true
			}
		}
	}
	return s
}

// periodsToRetract returns the periods for which an earlier assertion would still hold, although its line is gone.
func (s packAssertions) periodsToRetract(old assertion) []period {
	if old.retract && s.moving[movingEdge{old.source, old.topic, old.key}] { // the move implies it
		return nil
	}
	held := old.replacedPeriod()
	if !old.fact.GetDated() && held.from == value.Instant(old.fact.GetAsOf()) { // it gave no start, and so was about the present
		held.from = max(held.from, s.now)
	}
	left := []period{held}
	candidates := s.loading[old.assertionKey]
	accumulates := old.kind == ofExistence || old.kind == ofCover && !old.retract
	if accumulates {
		candidates = s.all[old.assertionKey]
	}
	for _, a := range candidates {
		if a.fact.GetAsOf() >= old.fact.GetAsOf() || old.kind == ofExistence || accumulates && !old.fact.GetDated() {
			left = a.replacedPeriod().subtractFrom(left)
		}
	}
	return slices.DeleteFunc(left, func(p period) bool { return p.from >= p.to })
}

// retract returns the retractions of earlier assertions. A retraction hides all that its source asserted
// before, so it is refused if that would hide an older line of the pack, or of another load.
func (s packAssertions) retract(
	ctx context.Context, view graph.View, old []assertion, ownLoads map[uint64]bool,
) (retractions []*storedv1.Fact, _ error) {
	var problems input.Problems
	for _, a := range old {
		for _, p := range s.periodsToRetract(a) {
			hidden := func(other assertion) bool {
				return !other.retract && other.fact.GetAsOf() <= a.fact.GetAsOf() && other.period.overlaps(p)
			}
			about := a.assertionKey
			if a.kind == ofEnding {
				about.kind = ofExistence
			}
			olderAndHidden := func(other assertion) bool { return other.fact.GetAsOf() < a.fact.GetAsOf() && hidden(other) }
			if i := slices.IndexFunc(s.all[about], olderAndHidden); i >= 0 {
				older := s.all[about][i]
				problems.Add(&input.Error{File: older.file, Line: int(older.fact.GetLine()), Message: fmt.Sprintf(
					"an earlier load of the pack spoke of %s as of %s, which beats this line though it has been deleted; put that line back, or give this one a later as_of",
					a.assertionKey, value.Instant(a.fact.GetAsOf()))})
			}
			if a.retract || !p.overlaps(a.period) {
				continue
			}
			others, err := otherLoadsAssertions(ctx, view, a, ownLoads)
			if err != nil {
				return nil, err
			}
			switch i := slices.IndexFunc(others, hidden); {
			case i < 0:
				retractions = append(retractions, a.retraction(p))
			case a.kind != ofExistence:
				problems.Errorf(nil, `%s no longer has its line about %s, which replaced one of %s; add a line that says what holds now, or one with "retract": true`,
					a.file, a.assertionKey, others[i].file)
			}
		}
	}
	return retractions, problems.Err()
}

// otherLoadsAssertions returns what loads other than a pack's own have asserted about the same key.
func otherLoadsAssertions(ctx context.Context, view graph.View, a assertion, ownLoads map[uint64]bool) (assertions []assertion, _ error) {
	if a.kind == ofCover { // losing a cover only makes things unknown
		return nil, nil
	}
	reader := view.Reader(ctx, value.Forever)
	defer reader.Release()
	for _, f := range reader.Node(value.Ref(a.node)).History() {
		if !ownLoads[f.Revision] {
			assertions = append(assertions, assertionsOf(f.Stored(), f.File(), view.Definitions().Schema)...)
		}
	}
	return slices.DeleteFunc(assertions, func(other assertion) bool { return other.assertionKey != a.assertionKey }), reader.Err()
}
