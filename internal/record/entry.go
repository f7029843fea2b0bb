package record

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An Entry is an entry of the log with its personal values in the clear. Only
// one that was erased still has its seal.
type Entry struct {
	*storedv1.Entry
	Hash tlog.Hash

	reads Reads // of a decision that was just made, whose message lacks them
}

// Whole returns the entry with its decision's reads. Only one that comes from a [Draft] lacks them.
func (e *Entry) Whole() (*Entry, error) {
	if e.reads == nil {
		return e, nil
	}
	whole := &Entry{Entry: proto.CloneOf(e.Entry), Hash: e.Hash}
	return whole, e.reads.Into(whole.GetDecision())
}

// ID returns the entry's revision and the start of its hash, so that an id from
// another tenant, or from before a restore, finds nothing.
func (e *Entry) ID() string {
	return string(hex.AppendEncode(append(strconv.AppendUint(make([]byte, 0, 32), e.GetRevision(), 10), '-'), e.Hash[:4]))
}

// RevisionOf returns the revision in an entry's id.
func RevisionOf(id string) (uint64, bool) {
	number, _, _ := strings.Cut(id, "-")
	revision, err := strconv.ParseUint(number, 10, 63)
	return revision, err == nil
}

// A Draft is an entry that has no place in the log yet. All the encoding that
// does not depend on its place is done, so that the committer need not do it.
type Draft struct {
	entry    *storedv1.Entry
	sealed   []byte // the reads come after it
	reads    Reads
	personal []byte
	subjects []string
}

// NewDraft encodes an entry, whose revision and time must be unset.
func NewDraft(e *storedv1.Entry) (_ *Draft, err error) {
	if e.GetDecision() != nil {
		return DraftDecision(e.GetActor(), e.GetDecision(), nil)
	}
	draft := &Draft{entry: e}
	draft.sealed, err = proto.Marshal(e)
	return draft, err
}

// DraftDecision encodes the entry of a decision, with the reads that its message lacks.
func DraftDecision(actor string, d *storedv1.Decision, reads Reads) (_ *Draft, err error) {
	if !utf8.ValidString(actor) {
		return nil, errNotText
	}
	draft, personal := &Draft{entry: &storedv1.Entry{Actor: actor, Kind: &storedv1.Entry_Decision{Decision: d}}, reads: reads}, &storedv1.Personal{}
	values := slices.Collect(Values(d))
	for _, v := range values {
		v.Seal, v.Text = Seal(personal, v.GetText()), ""
	}
	size := proto.Size(d)
	heading := appendHeading(appendText(make([]byte, 0, len(actor)+size+16), entryActor, actor), entryDecision, size+len(reads))
	draft.sealed, err = proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(heading, d)
	for i, v := range values {
		v.Seal, v.Text = nil, personal.GetSecrets()[i].GetValue()
	}
	if err == nil && len(values) > 0 {
		personal.Subjects = subjects(d)
		draft.subjects = personal.GetSubjects()
		draft.personal, err = proto.Marshal(personal)
	}
	return draft, err
}

// subjects returns the nodes whose personal values a decision may hold: those it is about, and those it read.
func subjects(d *storedv1.Decision) []string {
	nodes := slices.Concat(d.GetAbout(), d.GetNodes())
	slices.Sort(nodes)
	return slices.DeleteFunc(slices.Compact(nodes), func(n string) bool { return n == "" })
}

// Place gives the draft a revision and a time, and appends its records to recs.
// grow adds the entry's hash to the Merkle tree, and returns the hashes to store.
func (d *Draft) Place(recs []store.Record, revision uint64, time int64, grow func(tlog.Hash) []byte) ([]store.Record, *Entry) {
	place := appendNumber(appendNumber(make([]byte, 0, 24), entryRevision, revision), entryTime, uint64(time))
	size := len(place) + len(d.sealed) + len(d.reads)
	leaf := appendHeading(make([]byte, 0, size+3*tlog.HashSize), leafEntry, size)
	leaf = append(append(append(leaf, place...), d.sealed...), d.reads...)
	e := &Entry{
		Entry: &storedv1.Entry{Revision: revision, Time: time, Actor: d.entry.GetActor(), Kind: d.entry.GetKind()},
		Hash:  tlog.RecordHash(leaf[len(leaf)-size:]), reads: d.reads,
	}
	hashes, key := grow(e.Hash), EntryKey(revision)
	order := key[len(Entries):]
	rec := store.Record{Key: key, Label: LabelEntry, Body: append(appendHeading(leaf, leafHashes, len(hashes)), hashes...), Links: entryLinks(e.Entry, order)}
	if e.GetDecision() != nil {
		rec.Label = LabelDecision
	}
	recs = append(recs, rec)
	if d.personal != nil {
		recs = append(recs, store.Record{Key: PersonalKey(rec.Key), Label: LabelPersonal, Body: d.personal, Links: subjectLinks(d.subjects, order)})
	}
	return recs, e
}

func subjectLinks(subjects []string, order string) (links []store.Link) {
	for _, node := range subjects {
		links = append(links, store.Link{Type: LinkSubject, To: Node(node), Order: order})
	}
	return links
}

// Pointer returns a record that leads from a key to an entry.
func Pointer(key string, p *storedv1.Pointer) store.Record {
	rec := store.Record{Key: key, Label: LabelPointer, Body: Encode(p)}
	if p.GetLoad() != nil { // a digest could confirm a guess at a personal value, so erasure must find it
		rec.Links = []store.Link{{Type: LinkRepeats, To: CommitKey(p.GetLoad()), Order: key}}
	}
	return rec
}

// Encode encodes a message. Only text that is not UTF-8 could make that fail,
// and every reader refuses such text.
func Encode(m proto.Message) []byte {
	b, err := proto.Marshal(m)
	if err != nil {
		panic(err)
	}
	return b
}

// Decode decodes a record's body into m.
func Decode(rec store.Record, m proto.Message) error {
	if err := proto.Unmarshal(rec.Body, m); err != nil {
		return fmt.Errorf("record %q is damaged: %w", rec.Key, err)
	}
	return nil
}
