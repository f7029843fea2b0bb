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

// planFacts works out what to load and retract, so that the tenant holds just the facts that the pack has now.
// It picks the files that have changed, and those that must be loaded again after them to keep
// the pack's order. It retracts what the last edition asserted and this one does not.
func (p *packLoad) planFacts(ctx context.Context, times ingest.Times) error {
	p.mustLoad = make([]bool, len(p.files))
	oldFiles, newFiles := p.earlierEditions.factFiles(), p.entry.GetFiles()[1:]
	last, renamed := p.earlierEditions.last(), sameContent(oldFiles, newFiles)
	awaitedApproval := last.contents.GetNoFacts() && last.hasSameContents(p.entry)
	if p.isRestart && !awaitedApproval || renamed && p.entry.GetSchema() == nil {
		return nil
	}
	isSurelySamePack := p.earlierEditions.lastWithFacts().isSurelySamePack(p.entry.GetEdition())
	if len(p.files) == 0 && (!isSurelySamePack || packName(p.entry.GetEdition()) == "") { // someone sends only the rules
		p.entry.Edition.NoFacts = len(oldFiles) > 0
		return nil
	}
	var shared []*storedv1.FileMark
	for _, other := range p.otherPacks {
		shared = append(shared, other.factFiles()...)
	}
	for i, m := range newFiles {
		p.mustLoad[i] = !renamed && !hasFile(oldFiles, m) && !hasFile(shared, m)
	}
	if len(oldFiles) == 0 {
		return nil
	}

	assertions := make([][]assertion, len(p.files)) // reading every file also checks that it still fits the schema
	for i, file := range p.files {
		for f, err := range file.Facts(p.schema, times) {
			if err != nil {
				return err
			}
			assertions[i] = append(assertions[i], assertionsOf(f.Fact, file.Name, p.schema)...)
		}
	}
	replaced := slices.DeleteFunc(slices.Clone(oldFiles), func(m *storedv1.FileMark) bool {
		return renamed || hasFile(newFiles, m) || hasFile(shared, m)
	})
	old, ownLoads, err := p.earlierAssertions(ctx, replaced)
	if err != nil {
		return err
	}

	current := indexAssertions(assertions, p.mustLoad, times.Now)
	old = slices.DeleteFunc(old, func(a assertion) bool { return len(current.periodsToRetract(a)) == 0 })
	affected := affectedKeys{keys: map[assertionKey]bool{}, topics: map[[2]string]bool{}, snapshots: map[[2]string]bool{}}
	affected.add(old)
	for i := range p.files {
		if p.mustLoad[i] || slices.ContainsFunc(assertions[i], affected.orderMatters) {
			p.mustLoad[i] = true
			affected.add(assertions[i])
		}
	}
	p.retractions, err = indexAssertions(assertions, p.mustLoad, times.Now).retract(ctx, p.view, old, ownLoads)
	if err == nil && !isSurelySamePack && len(p.retractions) > 0 {
		first := p.retractions[0]
		err = p.refusal(fmt.Sprintf("the pack has lost facts, such as line %d, %s%s", first.GetLine(), first.GetRef(), loadFirstHint))
	}
	return err
}

func hasFile(all []*storedv1.FileMark, m *storedv1.FileMark) bool {
	return slices.ContainsFunc(all, func(other *storedv1.FileMark) bool {
		return other.GetName() == m.GetName() && slices.Equal(other.GetDigest(), m.GetDigest())
	})
}

// earlierAssertions reads what some fact files asserted when they were last loaded. ownLoads has the revisions of all the pack's loads.
func (p *packLoad) earlierAssertions(ctx context.Context, files []*storedv1.FileMark) (all []assertion, ownLoads map[uint64]bool, _ error) {
	ownLoads = map[uint64]bool{}
	// The other packs are searched too, since a file that two packs had was loaded by only one.
	for i, pack := range append(packs{p.earlierEditions}, p.otherPacks...) {
		for _, e := range slices.Backward(pack) {
			if len(files) == 0 && i > 0 {
				break
			}
			loads, err := p.loadsOf(ctx, e)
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
				if all, err = p.appendAssertions(ctx, all, load); err != nil {
					return nil, nil, err
				}
				files = slices.Delete(files, at, at+1)
			}
		}
	}
	return all, ownLoads, nil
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

// appendAssertions appends those of an earlier load's stored facts.
func (p *packLoad) appendAssertions(ctx context.Context, all []assertion, load *storedv1.Load) ([]assertion, error) {
	for n := range load.GetChunks() {
		chunk, err := readChunk(ctx, p.Store, load, n)
		if err != nil {
			return nil, err
		}
		recs, err := p.Store.Get(ctx, chunk.GetKeys())
		if err != nil {
			return nil, err
		} else if len(recs) != len(chunk.GetKeys()) {
			return nil, fmt.Errorf("the store has lost facts of %s", load.GetFile())
		}
		for _, rec := range recs {
			f := &storedv1.Fact{}
			if err := record.Decode(rec, f); err != nil {
				return nil, err
			}
			all = append(all, assertionsOf(f, load.GetFile(), p.schema)...)
		}
	}
	return all, nil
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
