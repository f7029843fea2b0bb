package record

import (
	"cmp"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// The numbers of the fields of a leaf and of an entry.
const (
	leafEntry, leafHashes                               = 1, 2
	entryRevision, entryTime, entryActor, entryDecision = 1, 2, 3, 6
	entryTextsSeal                                      = 19
)

// A draft's bytes have room around them for what its place adds.
const (
	headroom = 32                  // the leaf's heading, the revision and the time
	tailroom = 3 + 4*tlog.HashSize // the hashes of all but one entry in sixteen
)

// A PreparedEntry is an entry that has no place in the log yet. All the encoding that
// does not depend on its place is done, so that the committer need not do it.
type PreparedEntry struct {
	entry    Entry
	message  storedv1.Entry
	kind     storedv1.Entry_Decision
	decision storedv1.Decision
	body     []byte
}

func newDraft(actor string, size int) *PreparedEntry {
	d := &PreparedEntry{message: storedv1.Entry{Actor: actor}, body: make([]byte, headroom, headroom+size+tailroom)}
	d.entry.Entry = &d.message
	return d
}

// Prepare encodes an entry, whose revision and time must be unset.
func Prepare(e *storedv1.Entry) (_ *PreparedEntry, err error) {
	if e.GetDecision() != nil {
		return PrepareDecision(e.GetActor(), e.GetDecision(), nil)
	}
	draft := newDraft(e.GetActor(), proto.Size(e))
	draft.message.Kind = e.GetKind()
	if Note(e) != "" {
		e = proto.CloneOf(e)
		personal := &storedv1.Personal{}
		if e.TextsSeal, _, err = sealTexts(personal, slices.Values([]place{{noteOf(e), ErasedText, true}})); err != nil {
			return nil, err
		}
		draft.entry.personal = Encode(personal)
	}
	draft.body, err = proto.MarshalOptions{}.MarshalAppend(draft.body, e)
	return draft, err
}

// PrepareDecision encodes the entry of a decision, with the reads that its message lacks, and uses
// any room after those. The draft keeps only the message's [summarize].
func PrepareDecision(actor string, d *storedv1.Decision, reads Reads) (*PreparedEntry, error) {
	var personal storedv1.Personal
	encoded := wire{b: reads[len(reads):]}
	reads, seal := encoded.sealed(d, reads, &personal)
	draft := newDraft(actor, len(actor)+len(encoded.b)+len(reads)+len(seal)+15)
	draft.message.Kind, draft.kind.Decision = &draft.kind, &draft.decision
	summarize(&draft.decision, d)
	body := wire{b: draft.body}
	body.text(entryActor, actor)
	body.heading(entryDecision, len(encoded.b)+len(reads))
	body.b = append(append(body.b, encoded.b...), reads...)
	if seal != nil {
		body.heading(entryTextsSeal, len(seal))
		body.b = append(body.b, seal...)
	}
	draft.body = body.b
	err := cmp.Or(encoded.err, body.err)
	if len(personal.Secrets) > 0 && err == nil {
		// A copy, so that a decision with no secrets leaves its message on the stack.
		draft.entry.personal, err = proto.Marshal(&storedv1.Personal{Secrets: personal.Secrets, PlainArgs: d.GetRequest().GetArgs().GetErasable()})
	}
	return draft, err
}

// Decision returns the brief of the draft's decision, or nil.
func (d *PreparedEntry) Decision() *storedv1.Decision { return d.message.GetDecision() }

// sealed encodes a decision without its personal values and its free text, which it adds to p.
// It returns the further reads without theirs, and the seal of the entry's texts.
func (w *wire) sealed(d *storedv1.Decision, reads Reads, p *storedv1.Personal) (_ Reads, seal []byte) {
	values := slices.Collect(SealedValues(d))
	for _, v := range values {
		v.Seal, v.Text = Seal(p, v.GetText()), ""
	}
	fromText := len(values) > 0 && (len(d.GetReads()) > 0 || reads.mayHoldText())
	if fromText || slices.ContainsFunc(d.GetObligations(), (*storedv1.Obligation).GetErasable) {
		reads, seal = w.withoutTexts(d, reads, p)
	} else {
		w.decision(d)
	}
	for i, v := range values {
		v.Seal, v.Text = nil, p.GetSecrets()[i].GetValue()
	}
	return reads, seal
}

func (w *wire) withoutTexts(d *storedv1.Decision, reads Reads, p *storedv1.Personal) (Reads, []byte) {
	further := &storedv1.Decision{}
	if w.err = reads.Into(further); w.err != nil {
		return nil, nil
	}
	seal, restore, err := sealTexts(p, places(d, slices.Concat(d.GetReads(), further.GetReads()), true))
	defer restore()
	w.decision(d)
	w.err = cmp.Or(w.err, err)
	return Encode(further), seal
}

// A WriteBatch is the records of one commit. The zero value is empty.
type WriteBatch struct {
	Records []store.Record
	links   []store.Link
}

// Reset empties the sheaf, and uses its memory again.
func (s *WriteBatch) Reset() {
	clear(s.Records)
	s.Records, s.links = s.Records[:0], s.links[:0]
}

// AppendTo gives the draft a revision and a time, and adds its records to a sheaf.
// grow adds the entry's hash to the Merkle tree, and appends the hashes to store.
func (d *PreparedEntry) AppendTo(to *WriteBatch, revision uint64, time int64, grow func([]byte, tlog.Hash) []byte) *Entry {
	if d.entry.leaf != nil {
		d = d.again()
	}
	e := &d.entry
	e.Revision, e.Time = revision, time
	head := wire{b: d.body[:0]}
	head.number(entryRevision, revision)
	head.number(entryTime, uint64(time))
	entry := d.prepend(d.body[headroom:], head.b)
	e.Hash, head.b = tlog.RecordHash(entry), head.b[:0]
	head.heading(leafEntry, len(entry))
	leaf := wire{b: d.prepend(entry, head.b)}
	start := leaf.begin(leafHashes)
	leaf.b = grow(leaf.b, e.Hash)
	leaf.end(start)
	e.leaf = leaf.b

	key, first := EntryKey(revision), len(to.links)
	to.links = appendLinks(to.links, e.Entry, key[len(EntryPrefix):])
	rec := store.Record{Key: key, Label: LabelEntry, Body: e.leaf, Links: slices.Clip(to.links[first:]), Serial: true}
	if e.GetDecision() != nil {
		rec.Label = LabelDecision
	}
	to.Records = append(to.Records, rec)
	if e.personal != nil {
		to.Records = append(to.Records, store.Record{Key: PersonalKey(key), Label: LabelPersonal, Body: e.personal})
	}
	return e
}

// prepend puts bytes in the headroom, before a tail of the body.
func (d *PreparedEntry) prepend(tail, head []byte) []byte {
	longer := d.body[len(d.body)-len(tail)-len(head):]
	copy(longer, head)
	return longer
}

// again returns a copy to place, so that what was placed before stays as it is.
func (d *PreparedEntry) again() *PreparedEntry {
	next := newDraft(d.message.GetActor(), len(d.body))
	next.message.Kind, next.entry.personal = d.message.GetKind(), d.entry.personal
	next.body = append(next.body, d.body[headroom:]...)
	return next
}
