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
	load        []bool // for each file
	retractions []*storedv1.Fact
}

// planFacts picks the files that have changed, and those that must follow them to keep the
// pack's order. It retracts what the last edition said and this one does not.
func (l *Loader) planFacts(ctx context.Context, view graph.View, d *definition, files []*ingest.FactFile, times ingest.Times) (*factPlan, error) {
	plan, marks, had := &factPlan{load: make([]bool, len(files))}, d.entry.GetFiles()[1:], d.earlier.facts()
	waited := d.earlier.last().contents.GetNoFacts() && d.earlier.last().holdsJust(d.entry) // for an approval
	if d.restart && !waited || sameContent(had, marks) && d.entry.GetSchema() == nil {
		return plan, nil
	}
	sure := d.earlier.withFacts().surely(d.entry.GetEdition())
	if len(files) == 0 && (!sure || nameOf(d.entry.GetEdition()) == "") { // someone sends only the rules
		d.entry.Edition.NoFacts = len(had) > 0
		return plan, nil
	}
	var shared []*storedv1.FileMark
	for _, p := range d.others {
		shared = append(shared, p.facts()...)
	}
	renamed := sameContent(had, marks)
	for i, m := range marks {
		plan.load[i] = !renamed && !hasMark(had, m) && !hasMark(shared, m)
	}
	if len(had) == 0 {
		return plan, nil
	}

	claims := make([][]claim, len(files)) // reading them all also tells that they still fit the schema
	for i, file := range files {
		for f, err := range file.Facts(d.schema, times) {
			if err != nil {
				return nil, err
			}
			claims[i] = append(claims[i], claimsOf(f.Fact, file.Name, d.schema)...)
		}
	}
	replaced := slices.DeleteFunc(slices.Clone(had), func(m *storedv1.FileMark) bool { return renamed || hasMark(marks, m) || hasMark(shared, m) })
	old, own, err := l.earlierClaims(ctx, d, replaced)
	if err != nil {
		return nil, err
	}
	said, reached := statementsOf(claims, plan.load, times.Now), newReach()
	old = slices.DeleteFunc(old, func(c claim) bool { return len(said.unsaid(c)) == 0 })
	for _, c := range old {
		reached.add(c)
	}
	for i := range files {
		plan.load[i] = plan.load[i] || slices.ContainsFunc(claims[i], reached.meets)
		if plan.load[i] {
			for _, c := range claims[i] {
				reached.add(c)
			}
		}
	}
	plan.retractions, err = statementsOf(claims, plan.load, times.Now).retract(ctx, view, old, own)
	if err == nil && !sure && len(plan.retractions) > 0 {
		first := plan.retractions[0]
		err = d.refusal(fmt.Sprintf("the pack has lost facts, such as line %d, %s%s", first.GetLine(), first.GetRef(), loadFirst))
	}
	return plan, err
}

func hasMark(all []*storedv1.FileMark, m *storedv1.FileMark) bool {
	return slices.ContainsFunc(all, func(other *storedv1.FileMark) bool {
		return other.GetName() == m.GetName() && slices.Equal(other.GetDigest(), m.GetDigest())
	})
}

// earlierClaims reads what some fact files said when they were last loaded. own is the revisions of all the pack's loads.
func (l *Loader) earlierClaims(ctx context.Context, d *definition, files []*storedv1.FileMark) (claims []claim, own map[uint64]bool, _ error) {
	own = map[uint64]bool{}
	for i, p := range append(packs{d.earlier}, d.others...) { // a file that two packs had was loaded by only one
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
					return hasMark(e.GetFiles(), &storedv1.FileMark{Name: load.GetFile(), Digest: m.GetDigest()})
				})
				own[e.revision+1+uint64(n)] = i == 0 || at >= 0
				if at < 0 {
					continue
				}
				err := l.eachFact(ctx, load, func(f *storedv1.Fact) { claims = append(claims, claimsOf(f, load.GetFile(), d.schema)...) })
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

// statements is what a pack's files say now.
type statements struct {
	all, loading map[subject][]claim
	moving       map[movingEdge]bool
	now          value.Instant
}

func statementsOf(files [][]claim, load []bool, now value.Instant) statements {
	s := statements{map[subject][]claim{}, map[subject][]claim{}, map[movingEdge]bool{}, now}
	for i, claims := range files {
		for _, c := range claims {
			s.all[c.subject] = append(s.all[c.subject], c)
			if load[i] {
				s.loading[c.subject] = append(s.loading[c.subject], c)
			}
			if c.fact.GetMoves() {
				s.moving[movingEdge{c.source, c.topic, c.key}] = true
			}
		}
	}
	return s
}

// unsaid returns the periods for which an earlier claim would outlive its line.
func (s statements) unsaid(old claim) []period {
	if old.retract && s.moving[movingEdge{old.source, old.topic, old.key}] { // the move implies it
		return nil
	}
	whole := old.replaces()
	if !old.fact.GetDated() && whole.from == value.Instant(old.fact.GetAsOf()) { // it gave no start, and spoke of the present
		whole.from = max(whole.from, s.now)
	}
	left, candidates := []period{whole}, s.loading[old.subject]
	addsUp := old.kind == ofExistence || old.kind == ofCover && !old.retract
	if addsUp {
		candidates = s.all[old.subject]
	}
	for _, c := range candidates {
		if c.fact.GetAsOf() >= old.fact.GetAsOf() || old.kind == ofExistence || addsUp && !old.fact.GetDated() {
			left = c.replaces().cut(left)
		}
	}
	return slices.DeleteFunc(left, func(p period) bool { return p.from >= p.to })
}

// retract unsays earlier claims. A retraction hides all that its source said before, so
// it is refused where that would hide an older line of the pack, or of another load.
func (s statements) retract(ctx context.Context, view graph.View, old []claim, own map[uint64]bool) (retractions []*storedv1.Fact, _ error) {
	var problems input.Problems
	for _, c := range old {
		for _, p := range s.unsaid(c) {
			hidden := func(other claim) bool {
				return !other.retract && other.fact.GetAsOf() <= c.fact.GetAsOf() && other.period.overlaps(p)
			}
			about := c.subject
			if c.kind == ofEnding {
				about.kind = ofExistence
			}
			if i := slices.IndexFunc(s.all[about], func(other claim) bool { return other.fact.GetAsOf() < c.fact.GetAsOf() && hidden(other) }); i >= 0 {
				older := s.all[about][i]
				problems.Add(&input.Error{File: older.file, Line: int(older.fact.GetLine()), Message: fmt.Sprintf(
					"an earlier load of the pack spoke of %s as of %s, which beats this line though it has been deleted; put that line back, or give this one a later as_of",
					c.subject, value.Instant(c.fact.GetAsOf()))})
			}
			if c.retract || !p.overlaps(c.period) {
				continue
			}
			others, err := claimsBeside(ctx, view, c, own)
			if err != nil {
				return nil, err
			}
			switch i := slices.IndexFunc(others, hidden); {
			case i < 0:
				retractions = append(retractions, c.retraction(p))
			case c.kind != ofExistence:
				problems.Errorf(nil, `%s no longer has its line about %s, which replaced one of %s; add a line that says what holds now, or one with "retract": true`,
					c.file, c.subject, others[i].file)
			}
		}
	}
	return retractions, problems.Err()
}

// claimsBeside returns what loads other than a pack's own said of a claim's subject.
func claimsBeside(ctx context.Context, view graph.View, c claim, own map[uint64]bool) (claims []claim, _ error) {
	if c.kind == ofCover { // to lose one only makes things unknown
		return nil, nil
	}
	reader := view.Reader(ctx, value.Forever)
	defer reader.Release()
	for _, f := range reader.Node(value.Ref(c.node)).History() {
		if !own[f.Revision] {
			claims = append(claims, claimsOf(f.Stored(), f.File(), view.Definitions().Schema)...)
		}
	}
	return slices.DeleteFunc(claims, func(other claim) bool { return other.subject != c.subject }), reader.Err()
}
