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

// deletedLines names the load that retracts what a pack's fact files have stopped saying.
const deletedLines = "deleted lines"

// A factPlan is what it takes for a tenant to hold just the facts that a pack has now.
type factPlan struct {
	mustLoad    []bool // for each file
	retractions []*storedv1.Fact
}

// planFacts picks the files that have changed, and those that must follow them to keep the
// pack's order. It retracts what the last edition said and this one does not.
func (l *Loader) planFacts(ctx context.Context, view graph.View, d *packChange, files []*ingest.FactFile, times ingest.Times) (*factPlan, error) {
	plan, marks, had := &factPlan{mustLoad: make([]bool, len(files))}, d.entry.GetFiles()[1:], d.earlierEditions.factFiles()
	waited := d.earlierEditions.last().contents.GetNoFacts() && d.earlierEditions.last().hasSameContents(d.entry) // for an approval
	if d.isRestart && !waited || sameContent(had, marks) && d.entry.GetSchema() == nil {
		return plan, nil
	}
	sure := d.earlierEditions.lastWithFacts().isSurelySamePack(d.entry.GetEdition())
	if len(files) == 0 && (!sure || packName(d.entry.GetEdition()) == "") { // someone sends only the rules
		d.entry.Edition.NoFacts = len(had) > 0
		return plan, nil
	}
	var shared []*storedv1.FileMark
	for _, p := range d.otherPacks {
		shared = append(shared, p.factFiles()...)
	}
	renamed := sameContent(had, marks)
	for i, m := range marks {
		plan.mustLoad[i] = !renamed && !hasFile(had, m) && !hasFile(shared, m)
	}
	if len(had) == 0 {
		return plan, nil
	}

	claims := make([][]assertion, len(files)) // reading them all also tells that they still fit the schema
	for i, file := range files {
		for f, err := range file.Facts(d.schema, times) {
			if err != nil {
				return nil, err
			}
			claims[i] = append(claims[i], assertionsOf(f.Fact, file.Name, d.schema)...)
		}
	}
	replaced := slices.DeleteFunc(slices.Clone(had), func(m *storedv1.FileMark) bool { return renamed || hasFile(marks, m) || hasFile(shared, m) })
	old, own, err := l.earlierAssertions(ctx, d, replaced)
	if err != nil {
		return nil, err
	}
	said, reached := indexAssertions(claims, plan.mustLoad, times.Now), newAffectedKeys()
	old = slices.DeleteFunc(old, func(c assertion) bool { return len(said.periodsToRetract(c)) == 0 })
	for _, c := range old {
		reached.add(c)
	}
	for i := range files {
		plan.mustLoad[i] = plan.mustLoad[i] || slices.ContainsFunc(claims[i], reached.orderMatters)
		if plan.mustLoad[i] {
			for _, c := range claims[i] {
				reached.add(c)
			}
		}
	}
	plan.retractions, err = indexAssertions(claims, plan.mustLoad, times.Now).retract(ctx, view, old, own)
	if err == nil && !sure && len(plan.retractions) > 0 {
		first := plan.retractions[0]
		err = d.refusal(fmt.Sprintf("the pack has lost facts, such as line %d, %s%s", first.GetLine(), first.GetRef(), loadFirstHint))
	}
	return plan, err
}

func hasFile(all []*storedv1.FileMark, m *storedv1.FileMark) bool {
	return slices.ContainsFunc(all, func(other *storedv1.FileMark) bool {
		return other.GetName() == m.GetName() && slices.Equal(other.GetDigest(), m.GetDigest())
	})
}

// earlierAssertions reads what some fact files said when they were last loaded. own is the revisions of all the pack's loads.
func (l *Loader) earlierAssertions(ctx context.Context, d *packChange, files []*storedv1.FileMark) (claims []assertion, own map[uint64]bool, _ error) {
	own = map[uint64]bool{}
	for i, p := range append(packs{d.earlierEditions}, d.otherPacks...) { // a file that two packs had was loaded by only one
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
				own[e.revision+1+uint64(n)] = i == 0 || at >= 0
				if at < 0 {
					continue
				}
				err := l.eachFact(ctx, load, func(f *storedv1.Fact) { claims = append(claims, assertionsOf(f, load.GetFile(), d.schema)...) })
				if err != nil {
					return nil, nil, err
				}
				files = slices.Delete(files, at, at+1)
			}
		}
	}
	return claims, own, nil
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

// packAssertions is what a pack's files say now.
type packAssertions struct {
	all, loading map[assertionKey][]assertion
	moving       map[movingEdge]bool
	now          value.Instant
}

func indexAssertions(files [][]assertion, load []bool, now value.Instant) packAssertions {
	s := packAssertions{map[assertionKey][]assertion{}, map[assertionKey][]assertion{}, map[movingEdge]bool{}, now}
	for i, claims := range files {
		for _, c := range claims {
			s.all[c.assertionKey] = append(s.all[c.assertionKey], c)
			if load[i] {
				s.loading[c.assertionKey] = append(s.loading[c.assertionKey], c)
			}
			if c.fact.GetMoves() {
				s.moving[movingEdge{c.source, c.topic, c.key}] = true
			}
		}
	}
	return s
}

// periodsToRetract returns the periods for which an earlier claim would outlive its line.
func (s packAssertions) periodsToRetract(old assertion) []period {
	if old.retract && s.moving[movingEdge{old.source, old.topic, old.key}] { // the move implies it
		return nil
	}
	whole := old.replacedPeriod()
	if !old.fact.GetDated() && whole.from == value.Instant(old.fact.GetAsOf()) { // it gave no start, and spoke of the present
		whole.from = max(whole.from, s.now)
	}
	left, candidates := []period{whole}, s.loading[old.assertionKey]
	addsUp := old.kind == ofExistence || old.kind == ofCover && !old.retract
	if addsUp {
		candidates = s.all[old.assertionKey]
	}
	for _, c := range candidates {
		if c.fact.GetAsOf() >= old.fact.GetAsOf() || old.kind == ofExistence || addsUp && !old.fact.GetDated() {
			left = c.replacedPeriod().subtractFrom(left)
		}
	}
	return slices.DeleteFunc(left, func(p period) bool { return p.from >= p.to })
}

// retract unsays earlier claims. A retraction hides all that its source said before, so
// it is refused where that would hide an older line of the pack, or of another load.
func (s packAssertions) retract(ctx context.Context, view graph.View, old []assertion, own map[uint64]bool) (retractions []*storedv1.Fact, _ error) {
	var problems input.Problems
	for _, c := range old {
		for _, p := range s.periodsToRetract(c) {
			hidden := func(other assertion) bool {
				return !other.retract && other.fact.GetAsOf() <= c.fact.GetAsOf() && other.period.overlaps(p)
			}
			about := c.assertionKey
			if c.kind == ofEnding {
				about.kind = ofExistence
			}
			if i := slices.IndexFunc(s.all[about], func(other assertion) bool { return other.fact.GetAsOf() < c.fact.GetAsOf() && hidden(other) }); i >= 0 {
				older := s.all[about][i]
				problems.Add(&input.Error{File: older.file, Line: int(older.fact.GetLine()), Message: fmt.Sprintf(
					"an earlier load of the pack spoke of %s as of %s, which beats this line though it has been deleted; put that line back, or give this one a later as_of",
					c.assertionKey, value.Instant(c.fact.GetAsOf()))})
			}
			if c.retract || !p.overlaps(c.period) {
				continue
			}
			others, err := otherLoadsAssertions(ctx, view, c, own)
			if err != nil {
				return nil, err
			}
			switch i := slices.IndexFunc(others, hidden); {
			case i < 0:
				retractions = append(retractions, c.retraction(p))
			case c.kind != ofExistence:
				problems.Errorf(nil, `%s no longer has its line about %s, which replaced one of %s; add a line that says what holds now, or one with "retract": true`,
					c.file, c.assertionKey, others[i].file)
			}
		}
	}
	return retractions, problems.Err()
}

// otherLoadsAssertions returns what loads other than a pack's own said of a claim's subject.
func otherLoadsAssertions(ctx context.Context, view graph.View, c assertion, own map[uint64]bool) (claims []assertion, _ error) {
	if c.kind == ofCover { // to lose one only makes things unknown
		return nil, nil
	}
	reader := view.Reader(ctx, value.Forever)
	defer reader.Release()
	for _, f := range reader.Node(value.Ref(c.node)).History() {
		if !own[f.Revision] {
			claims = append(claims, assertionsOf(f.Stored(), f.File(), view.Definitions().Schema)...)
		}
	}
	return slices.DeleteFunc(claims, func(other assertion) bool { return other.assertionKey != c.assertionKey }), reader.Err()
}
