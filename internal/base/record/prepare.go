package record

import (
	"fmt"
	"slices"
	"sync"

	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A PreparedEntry is an entry that is encoded, but has no revision or time yet.
// Preparing is done before the log is locked, so that the committer has little left to do.
type PreparedEntry struct {
	entry    *storedv1.Entry // in the clear; of a decision it has only the summary
	encoded  []byte          // with seals in the place of what can be erased
	personal []byte          // the values behind those seals, or nil
}

// Prepare encodes an entry, whose revision and time must be unset.
func Prepare(e *storedv1.Entry) (*PreparedEntry, error) {
	if e.GetDecision() != nil {
		return PrepareDecision(e.GetActor(), e.GetDecision())
	}
	var personal storedv1.Personal
	sealed := e
	if Note(e) != "" {
		sealed = proto.CloneOf(e)
		seal, _, err := sealTexts(&personal, slices.Values([]textField{{noteOf(sealed), ErasedText, true}}))
		if err != nil {
			return nil, notUTF8(err)
		}
		sealed.TextsSeal = seal
	}
	encoded, err := proto.Marshal(sealed)
	return newPrepared(e, encoded, &personal, err)
}

// PrepareDecision encodes the entry of a decision. It keeps only a summary of d, whose memory may then be reused.
func PrepareDecision(actor string, d *storedv1.Decision) (*PreparedEntry, error) {
	summary := &storedv1.Entry{Actor: actor, Kind: &storedv1.Entry_Decision{Decision: summarize(d)}}
	var personal storedv1.Personal
	textsSeal, unseal, err := sealDecision(d, &personal)
	defer unseal()
	var encoded []byte
	if err == nil {
		encoded, err = encodeDecision(actor, d)
	}
	if textsSeal != nil {
		encoded = append(encoded, Encode(&storedv1.Entry{TextsSeal: textsSeal})...)
	}
	return newPrepared(summary, encoded, &personal, err)
}

// encodeDecision encodes a decision's entry as it is stored. It changes d meanwhile, and then puts it back.
func encodeDecision(actor string, d *storedv1.Decision) ([]byte, error) {
	request, reads, loads := d.GetRequest(), d.GetReads(), d.GetLoads()
	defer func() {
		d.Request, d.Reads, d.Loads = request, reads, loads
		d.ProtoReflect().SetUnknown(nil)
	}()
	if request.GetIdempotencyKey() != "" { // it is left out: it may be any text, and its pointer has its hash
		d.Request = proto.CloneOf(request)
		d.Request.IdempotencyKey = ""
	}
	if d.GetApproval() == nil { // the reads then come last, which is where protobuf writes a message's raw fields
		buffer := readsBuffers.Get().(*readsBuffer)
		defer readsBuffers.Put(buffer)
		raw, err := buffer.encode(reads, loads)
		if err != nil {
			return nil, err
		}
		d.Reads, d.Loads = nil, nil
		d.ProtoReflect().SetUnknown(raw)
	}
	return proto.Marshal(&storedv1.Entry{Actor: actor, Kind: &storedv1.Entry_Decision{Decision: d}})
}

// A readsBuffer is reusable memory for encoding a decision's reads.
type readsBuffer struct {
	message storedv1.Decision
	encoded []byte
}

var readsBuffers = sync.Pool{New: func() any { return &readsBuffer{} }}

// encode returns bytes that are valid until its next call.
func (b *readsBuffer) encode(reads []*storedv1.Read, loads [][]byte) (_ []byte, err error) {
	b.message.Reads, b.message.Loads = reads, loads
	b.encoded, err = proto.MarshalOptions{}.MarshalAppend(b.encoded[:0], &b.message)
	b.message.Reads, b.message.Loads = nil, nil
	return b.encoded, err
}

// newPrepared takes an entry with its encoding, or with the error of making that.
func newPrepared(e *storedv1.Entry, encoded []byte, personal *storedv1.Personal, err error) (*PreparedEntry, error) {
	p := &PreparedEntry{entry: e, encoded: encoded}
	if err == nil && len(personal.GetSecrets()) > 0 {
		p.personal, err = proto.Marshal(personal)
	}
	if err != nil {
		return nil, notUTF8(err)
	}
	return p, nil
}

// notUTF8 words the one way in which encoding can fail.
func notUTF8(err error) error { return fmt.Errorf("the entry has text that is not UTF-8: %w", err) }

// Decision returns the summary of the entry's decision, or nil.
func (p *PreparedEntry) Decision() *storedv1.Decision { return p.entry.GetDecision() }

// Size returns about how many bytes the entry takes.
func (p *PreparedEntry) Size() int { return len(p.encoded) + len(p.personal) }

// A WriteBatch is the records of one commit. The zero value is empty.
type WriteBatch struct {
	Records []store.Record
	links   []store.Link // of all those records, in one array

	// Memory that each entry reuses while it is appended.
	encoded []byte
	leaf    storedv1.Leaf
}

// Reset empties the batch, and keeps its memory for the next.
func (b *WriteBatch) Reset() {
	clear(b.Records)
	b.Records, b.links = b.Records[:0], b.links[:0]
}

// AppendTo gives the entry a revision and a time, and adds its records to a batch. addLeaf adds the
// entry's hash to the Merkle tree, and returns the hashes to store with it. An entry may be appended
// again, as when a commit is retried; that does not change what was appended before.
func (p *PreparedEntry) AppendTo(batch *WriteBatch, revision uint64, time int64, addLeaf func(tlog.Hash) []byte) *Entry {
	e := &Entry{Entry: &storedv1.Entry{Revision: revision, Time: time}, personal: p.personal}
	// In protobuf, two encodings in a row are one message.
	batch.encoded, _ = proto.MarshalOptions{}.MarshalAppend(batch.encoded[:0], e.Entry) // two numbers cannot fail
	batch.encoded = append(batch.encoded, p.encoded...)
	e.Actor, e.Kind = p.entry.GetActor(), p.entry.GetKind()
	e.Hash = tlog.RecordHash(batch.encoded)
	batch.leaf.Entry, batch.leaf.Hashes = batch.encoded, addLeaf(e.Hash)
	e.leaf = Encode(&batch.leaf)

	key, firstLink := EntryKey(revision), len(batch.links)
	batch.links = appendLinks(batch.links, e.Entry, key[len(EntryPrefix):])
	rec := store.Record{Key: key, Label: LabelEntry, Body: e.leaf, Links: slices.Clip(batch.links[firstLink:]), Serial: true}
	if e.GetDecision() != nil {
		rec.Label = LabelDecision
	}
	batch.Records = append(batch.Records, rec)
	if e.personal != nil {
		batch.Records = append(batch.Records, store.Record{Key: PersonalKey(key), Label: LabelPersonal, Body: e.personal})
	}
	return e
}
