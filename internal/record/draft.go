package record

import (
	"slices"
	"unicode/utf8"

	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A draft's bytes have room around them for what its place adds.
const (
	headroom = 32                  // the leaf's heading, the revision and the time
	tailroom = 2 + 2*tlog.HashSize // the hashes of three entries in four
)

// A Draft is an entry that has no place in the log yet. All the encoding that
// does not depend on its place is done, so that the committer need not do it.
type Draft struct {
	entry    Entry
	message  storedv1.Entry
	body     []byte
	subjects []string
}

func newDraft(actor string, size int) *Draft {
	d := &Draft{message: storedv1.Entry{Actor: actor}, body: make([]byte, headroom, headroom+size+tailroom)}
	d.entry.Entry = &d.message
	return d
}

// NewDraft encodes an entry, whose revision and time must be unset.
func NewDraft(e *storedv1.Entry) (_ *Draft, err error) {
	if e.GetDecision() != nil {
		return DraftDecision(e.GetActor(), proto.CloneOf(e.GetDecision()), nil)
	}
	draft := newDraft(e.GetActor(), proto.Size(e))
	draft.message.Kind = e.GetKind()
	draft.body, err = proto.MarshalOptions{}.MarshalAppend(draft.body, e)
	return draft, err
}

// DraftDecision encodes the entry of a decision, with the reads that its message lacks, and uses
// any room after those. It then cuts the message down to its brief, which shares no memory with a docket.
func DraftDecision(actor string, d *storedv1.Decision, reads Reads) (*Draft, error) {
	if !utf8.ValidString(actor) {
		return nil, errNotText
	}
	encoded, personal, err := appendSealed(reads[len(reads):], d)
	if err != nil {
		return nil, err
	}
	draft := newDraft(actor, len(actor)+len(encoded)+len(reads)+12)
	draft.message.Kind = &storedv1.Entry_Decision{Decision: d}
	if actor != "" {
		draft.body = appendText(draft.body, entryActor, actor)
	}
	draft.body = append(append(appendHeading(draft.body, entryDecision, len(encoded)+len(reads)), encoded...), reads...)
	if personal != nil {
		personal.Subjects = subjects(d)
		draft.subjects = personal.GetSubjects()
		draft.entry.personal, err = proto.Marshal(personal)
	}
	brief(d)
	return draft, err
}

// appendSealed encodes a decision with seals in the place of its personal values, which it returns if there are any.
func appendSealed(b []byte, d *storedv1.Decision) (_ []byte, personal *storedv1.Personal, err error) {
	values := slices.Collect(Values(d))
	if len(values) > 0 {
		personal = &storedv1.Personal{}
	}
	for _, v := range values {
		v.Seal, v.Text = Seal(personal, v.GetText()), ""
	}
	b, err = proto.MarshalOptions{}.MarshalAppend(b, d)
	for i, v := range values {
		v.Seal, v.Text = nil, personal.GetSecrets()[i].GetValue()
	}
	return b, personal, err
}

// subjects returns the nodes whose personal values a decision may hold: those it is about, and those it read.
func subjects(d *storedv1.Decision) []string {
	nodes := slices.Concat(d.GetAbout(), d.GetNodes())
	slices.Sort(nodes)
	return slices.DeleteFunc(slices.Compact(nodes), func(n string) bool { return n == "" })
}

// Place gives the draft a revision and a time, and appends its records to recs.
// grow adds the entry's hash to the Merkle tree, and appends the hashes to store.
func (d *Draft) Place(recs []store.Record, revision uint64, time int64, grow func([]byte, tlog.Hash) []byte) ([]store.Record, *Entry) {
	if d.entry.leaf != nil {
		d = d.again()
	}
	e := &d.entry
	e.Revision, e.Time = revision, time
	place := appendNumber(appendNumber(make([]byte, 0, headroom), entryRevision, revision), entryTime, uint64(time))
	entry := d.body[headroom-len(place):]
	heading := appendHeading(make([]byte, 0, headroom), leafEntry, len(entry))
	leaf := d.body[headroom-len(place)-len(heading):]
	copy(leaf, heading)
	copy(entry, place)
	e.Hash = tlog.RecordHash(entry)
	leaf, start := begin(leaf, leafHashes)
	e.leaf = end(grow(leaf, e.Hash), start)

	key := EntryKey(revision)
	rec := store.Record{Key: key, Label: LabelEntry, Body: e.leaf, Links: entryLinks(e.Entry, key[len(Entries):])}
	if e.GetDecision() != nil {
		rec.Label = LabelDecision
	}
	if recs = append(recs, rec); e.personal != nil {
		recs = append(recs, store.Record{Key: PersonalKey(key), Label: LabelPersonal, Body: e.personal, Links: subjectLinks(d.subjects, key[len(Entries):])})
	}
	return recs, e
}

// again returns a copy to place, so that what was placed before stays as it is.
func (d *Draft) again() *Draft {
	next := newDraft(d.message.GetActor(), len(d.body))
	next.message.Kind, next.entry.personal, next.subjects = d.message.GetKind(), d.entry.personal, d.subjects
	next.body = append(next.body, d.body[headroom:]...)
	return next
}
