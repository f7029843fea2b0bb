package erasure

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A search finds the records that an erasure deletes, and keeps up with the log as that grows.
type search struct {
	store   store.Store
	erasure *storedv1.Erasure
	view    graph.View
	schema  *schema.Schema
	report  *preceptv1.EraseResponse

	nodes        map[string]bool
	byID         map[string][]value.Ref
	sealedFields map[string][]string // for each of the nodes' facts, by key, the fields whose reads see its personal values
	loads        map[string]bool     // the commit keys of those facts
	values       textSet             // the values that are being erased

	requests       map[requestKey]bool // those of the decisions that were named
	shownByFacts   map[string]bool     // the ids of the decisions that the nodes' facts name
	signedIn       map[string]bool     // the people of the sessions that were named
	cases          map[uint64]bool     // the REVIEWs that are being erased
	freeTextByNode map[string]textSet  // the free text of each node's decisions that are being erased

	readTo, lastLoad uint64          // the last revision that was searched, and the last load by then
	found            map[string]bool // the keys that have ever been marked

	// The keys to delete, in this order. Mentions are found by the values in the others, so they go first, in case of a crash.
	mentions, decisions, files, facts []string

	otherPeople map[string][]string // for each node, a few other people whose values would go with it
	remaining   []string            // the ids of decisions that stay, and have one of the values
}

func newSearch(from store.Store, e *storedv1.Erasure) *search {
	s := &search{
		store: from, erasure: e, report: &preceptv1.EraseResponse{Nodes: e.GetNodes(), Fields: map[string]uint32{}},
		nodes: map[string]bool{}, byID: map[string][]value.Ref{}, sealedFields: map[string][]string{}, loads: map[string]bool{},
		values: textSet{}, found: map[string]bool{}, otherPeople: map[string][]string{}, signedIn: map[string]bool{},
		shownByFacts: map[string]bool{}, requests: map[requestKey]bool{}, cases: map[uint64]bool{}, freeTextByNode: map[string]textSet{},
	}
	for _, node := range e.GetNodes() {
		ref := value.Ref(node)
		s.nodes[node] = true
		s.byID[ref.ID()] = append(s.byID[ref.ID()], ref)
	}
	return s
}

// markedKeys returns the keys that have been marked for deletion since the last purge.
func (s *search) markedKeys() []string {
	return slices.Concat(s.mentions, s.decisions, s.files, s.facts)
}

func (s *search) clearMarked() { s.mentions, s.decisions, s.files, s.facts = nil, nil, nil, nil }

// markForDeletion adds a key to a list and counts it, unless it has been marked before.
func (s *search) markForDeletion(list *[]string, count *uint32, key string) (isNew bool) {
	if s.found[key] {
		return false
	}
	s.found[key] = true
	*list = append(*list, key)
	*count++
	return true
}

// catchUp searches the facts and the entries that a view has, and the last one lacked.
func (s *search) catchUp(ctx context.Context, view graph.View) error {
	first := s.schema == nil
	s.view, s.schema = view, view.Definitions().Schema
	if first || view.LastLoad() != s.lastLoad {
		if err := s.findFacts(ctx); err != nil {
			return err
		} else if err := s.findDigests(ctx); err != nil {
			return err
		}
		s.lastLoad = view.LastLoad()
	}
	if first {
		if err := s.collectArguments(ctx); err != nil {
			return err
		}
	}
	for owner, err := range record.JoinPersonal(s.store.Scan(ctx, record.EntryRange(s.readTo+1, view.Revision()))) {
		if err != nil {
			return err
		}
		e, _, err := record.DecodeEntry(owner.Record)
		if err != nil {
			return err
		}
		e.Unseal(owner.Personal)
		if e.GetDecision() != nil {
			s.examineDecision(e, owner.Personal != nil)
		} else if e.GetSettlement() == nil {
			s.examineNote(e, owner.Personal != nil)
		} else if err := s.examineOutcome(ctx, e.GetSettlement()); err != nil {
			return err
		}
	}
	s.readTo = view.Revision()
	return nil
}

// findFacts finds every version of the nodes' properties, and of the edges from them and to them: loaded, staged or read live.
func (s *search) findFacts(ctx context.Context) error {
	var ranges []store.Range
	for _, node := range s.erasure.GetNodes() {
		ranges = append(ranges, record.NodeRange(node))
		for rec, err := range s.store.Linked(ctx, record.LinkAnswered, record.NodeTarget(node), store.Range{}) {
			if err != nil {
				return err
			}
			ranges = append(ranges, record.RangeWithPersonal(rec.Key))
		}
		for _, edge := range s.schema.Edges {
			if !edge.To.Admits(value.Ref(node).Type()) || !holdsPersonal(edge.Props) {
				continue
			}
			for rec, err := range s.store.Linked(ctx, record.LinkIncoming, record.NodeTarget(node), record.OrdersWithPrefix(edge.Name)) {
				if err != nil {
					return err
				}
				ranges = append(ranges, record.RangeWithPersonal(rec.Key))
			}
		}
	}
	return logread.Each(s.store.Scan(ctx, ranges...), func(owner record.WithPersonal, f *storedv1.Fact) error {
		s.addFact(owner, f)
		return nil
	})
}

func (s *search) addFact(owner record.WithPersonal, f *storedv1.Fact) {
	if f.GetDecision() != "" {
		s.shownByFacts[f.GetDecision()] = true
	}
	var fields []string
	for _, p := range f.GetProps() {
		if p.GetSeal() != nil {
			fields = append(fields, p.GetName())
		}
	}
	if len(fields) > 0 {
		s.loads[record.CommitKey(f.GetLoad())] = true
		s.sealedFields[owner.Key] = fields
		if f.GetEdge() != "" {
			s.sealedFields[owner.Key] = []string{anyField}
		}
	}
	if owner.Personal == nil || !s.markForDeletion(&s.facts, &s.report.Facts, record.PersonalKey(owner.Key)) {
		return
	}
	for _, field := range fields {
		s.report.Fields[cmp.Or(f.GetEdge(), value.Ref(f.GetNode()).Type())+"."+field]++
	}
	for _, secret := range owner.Personal.GetSecrets() {
		s.values.add(secret.GetValue(), everywhere)
	}
	s.addOtherPerson(f.GetNode(), f.GetTo())
	s.addOtherPerson(f.GetTo(), f.GetNode())
}

// anyField stands for every read of an edge, from either end.
const anyField = "*"

// findDigests finds the plain hashes of the files that the values came in, with which someone could confirm a guess.
func (s *search) findDigests(ctx context.Context) error {
	for commit := range s.loads {
		if s.found[commit] {
			continue
		}
		for rec, err := range s.store.Linked(ctx, record.LinkDigest, commit, store.Range{}) {
			if err != nil {
				return err
			}
			s.found[commit] = s.markForDeletion(&s.files, &s.report.Digests, rec.Key)
		}
	}
	return nil
}

// findUploads finds the pieces of all files that were uploaded up to a time. They may be in any format, and so cannot be searched.
func (s *search) findUploads(ctx context.Context, until int64) error {
	within := record.UploadsUntil(until)
	within.Limit = 8 // at a time, since a piece is large
	for more := true; more; {
		more = false
		for rec, err := range s.store.Scan(ctx, within) {
			if err != nil {
				return err
			}
			s.markForDeletion(&s.files, &s.report.Uploads, rec.Key)
			within.From = rec.Key + "/"
			more = true
		}
	}
	return nil
}

// addOtherPerson notes that erasing one of the nodes also erases values that concern another, outside them.
func (s *search) addOtherPerson(node, other string) {
	const enough = 3
	known := s.otherPeople[node]
	if s.nodes[node] && other != "" && !s.nodes[other] && len(known) < enough && !slices.Contains(known, other) {
		s.otherPeople[node] = append(known, other)
	}
}

// isPerson reports whether agents act for a node's type, or it has personal properties.
func (s *search) isPerson(node string) bool {
	t := s.schema.Nodes[value.Ref(node).Type()]
	return t != nil && (isPrincipal(s.schema, t.Name) || holdsPersonal(t.Fields))
}

// checkNamed refuses a node that the store does not know, and one that is not a person and that several people share.
func (s *search) checkNamed(ctx context.Context, named []string, shared bool) error {
	for _, node := range named {
		known, err := logread.IsKnownNode(ctx, s.store, node)
		switch {
		case err != nil:
			return err
		case !known:
			return input.Errorf("node: no fact or decision is about %s; check its id", node)
		case s.isPerson(node):
		case isCaller(node):
			return input.Errorf("node: %s is no person, and its decisions are about others; name those people, or the decisions", node)
		case len(s.otherPeople[node]) > 1 && !shared:
			return input.Errorf("node: %s is no person, and erasing it would take the values of several, such as %s; name those people, "+
				"or confirm with --shared", node, listFirstFew(s.otherPeople[node]))
		}
	}
	return nil
}

// notes says what is not erased, and may still reveal the values.
func (s *search) notes(ctx context.Context, d *graph.Definitions) (notes []string, _ error) {
	if len(s.remaining) > 0 {
		notes = append(notes, "these decisions are linked to none of the nodes, and keep a text that is among the values: "+
			listFirstFew(s.remaining)+"; name any that are this person's")
	}
	if fields := s.unmarkedFields(); len(fields) > 0 {
		notes = append(notes, "these properties are not marked personal, so their facts stay: "+listFirstFew(fields))
	}
	commits, err := s.store.Get(ctx, slices.Sorted(maps.Keys(s.loads)))
	for i := 0; err == nil && i < len(commits); i++ {
		var commit storedv1.Commit
		err = record.Decode(commits[i], &commit)
		note := fmt.Sprintf("%s came in a pack, whose entry keeps a plain hash of that file; remove the person from it, or its next change loads them again", commit.GetFile())
		if inPack(d, commit.GetFile()) && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes, err
}

func inPack(d *graph.Definitions, file string) bool {
	return slices.ContainsFunc(d.Packs, func(p *storedv1.Pack) bool {
		return slices.ContainsFunc(p.GetFiles(), func(m *storedv1.FileMark) bool { return m.GetName() == file })
	})
}
