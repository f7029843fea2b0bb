package embedded

import (
	"bytes"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/precept-graph/precept/graph/store"
)

// A tenant's keys start with its name and a NUL, and then:
//
//	h                        the head, in decimal
//	r KEY                    a record: its label, its body, and unless it is serial, its links for Purge to find
//	l TYPE 0 TO 0 ORDER      the key of a linked record, or a [linkRun]
//	nothing, or z            a bound, which Scrub writes and nobody reads
const (
	headSpace      = "h"
	recordSpace    = "r"
	linkSpace      = "l"
	afterAllSpaces = "z"
)

func (t *tenant) headKey() []byte { return []byte(t.prefix + headSpace) }

func (t *tenant) appendRecordKey(b []byte, key string) []byte {
	return appendAll(b, t.prefix, recordSpace, key)
}

func (t *tenant) appendLinkKey(b []byte, l store.Link) []byte {
	return appendAll(b, t.prefix, linkSpace, l.Type, "\x00", l.To, "\x00", l.Order)
}

// endOfKind tells Pebble where the keys of one kind end: a tenant's links of one type, or its records that start with one letter.
// No table then holds two kinds. The entries of the log only ever follow the earlier ones, so theirs need never be merged,
// and a read of facts passes over the many tables that decisions have written.
func endOfKind(key []byte) (_ pebble.SpanPolicy, end []byte, _ error) {
	policy := pebble.SpanPolicy{DisableValueSeparationBySuffix: true} // the links of one list are no versions of one value
	return policy, append(bytes.Clone(kindOf(key)), afterAllText...), nil
}

// kindOf returns the start of a key that all of its kind share.
func kindOf(key []byte) []byte {
	space := bytes.IndexByte(key, 0) + 1
	length := space + 1
	if isLink(key) {
		length = space + bytes.IndexByte(key[space:], 0) + 1
	} else if bytes.HasPrefix(key[space:], []byte(recordSpace)) {
		length++
	}
	return key[:min(length, len(key))]
}

func appendAll(b []byte, parts ...string) []byte {
	for _, p := range parts {
		b = append(b, p...)
	}
	return b
}

func appendValue(b []byte, r store.Record) []byte {
	b = protowire.AppendBytes(protowire.AppendString(b, r.Label), r.Body)
	if r.Serial {
		return b
	}
	for _, l := range r.Links {
		b = protowire.AppendString(protowire.AppendString(protowire.AppendString(b, l.Type), l.To), l.Order)
	}
	return b
}

// A fieldReader reads length-prefixed fields, and remembers whether one was cut short.
type fieldReader struct {
	rest      []byte
	truncated bool
}

func (f *fieldReader) next() []byte {
	field, n := protowire.ConsumeBytes(f.rest)
	if n < 0 {
		f.rest, f.truncated = nil, true
		return nil
	}
	f.rest = f.rest[n:]
	return field
}

func decode(key string, value []byte, withLinks bool) (store.Record, error) {
	f := fieldReader{rest: value}
	r := store.Record{Key: key, Label: string(f.next()), Body: bytes.Clone(f.next())}
	for withLinks && len(f.rest) > 0 {
		r.Links = append(r.Links, store.Link{Type: string(f.next()), To: string(f.next()), Order: string(f.next())})
	}
	if f.truncated {
		return store.Record{}, fmt.Errorf("record %q is damaged", key)
	}
	return r, nil
}
