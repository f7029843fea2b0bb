package record

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An Entry is an entry of the log with its personal values in the clear. Only
// a value that was erased still has its seal: the salted hash that the log holds in its place.
type Entry struct {
	*storedv1.Entry
	Hash tlog.Hash

	leaf, personal []byte // as they are stored; kept only beside a summary
}

// Full returns the entry with all of its decision. One that was just written, or was read as
// a summary, may lack its nodes and reads.
func (e *Entry) Full() (*Entry, error) {
	if e.leaf == nil {
		return e, nil
	}
	personal := &storedv1.Personal{}
	full, _, err := DecodeEntry(store.Record{Key: EntryKey(e.GetRevision()), Body: e.leaf})
	if err = cmp.Or(err, proto.Unmarshal(e.personal, personal)); err != nil {
		return nil, err
	}
	full.Unseal(personal)
	return full, nil
}

// EncodedSize returns how many bytes [Entry.Full] has to decode.
func (e *Entry) EncodedSize() int { return len(e.leaf) }

// An ID is an entry's revision and the start of its hash, so that an id from
// another tenant, or from before a restore, finds nothing.
type ID struct {
	Revision   uint64
	HashPrefix [4]byte
}

// Append appends the id as text.
func (id ID) Append(b []byte) []byte {
	if IsAssumed(id.Revision) {
		return strconv.AppendUint(append(b, stepPrefix...), (id.Revision-firstAssumed)/2, 10)
	}
	return hex.AppendEncode(append(strconv.AppendUint(b, id.Revision, 10), '-'), id.HashPrefix[:])
}

func (id ID) String() string { return string(id.Append(make([]byte, 0, 32))) }

// IDOf returns an entry's id.
func IDOf(e *Entry) ID { return ID{e.GetRevision(), [4]byte(e.Hash[:])} }

// ID returns the entry's id as text.
func (e *Entry) ID() string { return IDOf(e).String() }

// RevisionOf returns the revision in an entry's id.
func RevisionOf(id string) (uint64, bool) {
	number, _, _ := strings.Cut(id, "-")
	revision, err := strconv.ParseUint(number, 10, 63)
	return revision, err == nil
}

// Pointer returns a record that leads from a key to an entry.
func Pointer(key string, p *storedv1.Pointer) store.Record {
	rec := store.Record{Key: key, Label: LabelPointer, Body: Encode(p)}
	if p.GetLoad() != nil { // a digest could confirm a guess at a personal value, so erasure must find it
		rec.Links = []store.Link{{Type: LinkDigest, To: CommitKey(p.GetLoad()), Order: key}}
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
