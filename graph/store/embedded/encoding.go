package embedded

import (
	"bytes"
	"fmt"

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
