package record

import (
	"errors"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

var errNotText = errors.New("the decision has text that is not UTF-8")

// A wire appends fields as protobuf does, without first going over them for their size.
type wire struct {
	b   []byte
	err error
}

func appendVarint(b []byte, n uint64) []byte {
	for ; n >= 1<<7; n >>= 7 {
		b = append(b, byte(n)|1<<7)
	}
	return append(b, byte(n))
}

// pair appends a tag and a number, each of which is mostly one byte.
func (w *wire) pair(field protowire.Number, typ protowire.Type, n uint64) {
	if tag := uint64(field)<<3 | uint64(typ); tag|n < 1<<7 {
		w.b = append(w.b, byte(tag), byte(n))
	} else {
		w.b = appendVarint(appendVarint(w.b, tag), n)
	}
}

func (w *wire) number(field protowire.Number, n uint64) {
	if n != 0 {
		w.pair(field, protowire.VarintType, n)
	}
}

func (w *wire) flag(field protowire.Number, set bool) {
	if set {
		w.pair(field, protowire.VarintType, 1)
	}
}

func (w *wire) heading(field protowire.Number, size int) {
	w.pair(field, protowire.BytesType, uint64(size))
}

// item appends a text even if it is empty, as in a list.
func (w *wire) item(field protowire.Number, text string) {
	w.heading(field, len(text))
	w.b = append(w.b, text...)
	if !utf8.ValidString(text) {
		w.err = errNotText
	}
}

func (w *wire) text(field protowire.Number, text string) {
	if text != "" {
		w.item(field, text)
	}
}

func numbers[N uint32 | uint64](w *wire, field protowire.Number, all []N) {
	if len(all) == 0 {
		return
	}
	start := w.begin(field)
	b := w.b
	for _, n := range all {
		b = appendVarint(b, uint64(n))
	}
	w.b = b
	w.end(start)
}

// begin starts a field whose length is not known yet, and returns where its content starts.
func (w *wire) begin(field protowire.Number) (start int) {
	w.heading(field, 0)
	return len(w.b)
}

// end gives such a field its length.
func (w *wire) end(start int) {
	if size := len(w.b) - start; size < 1<<7 {
		w.b[start-1] = byte(size)
	} else {
		w.b = slices.Replace(w.b, start-1, start, appendVarint(make([]byte, 0, 10), uint64(size))...)
	}
}

// messages leaves to protobuf those that are not nil.
func messages[M any, P interface {
	*M
	proto.Message
}](w *wire, field protowire.Number, all ...P) {
	for _, m := range all {
		if m != nil && w.err == nil {
			w.heading(field, proto.Size(m))
			if b, err := (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend(w.b, m); err != nil {
				w.err = err
			} else {
				w.b = b
			}
		}
	}
}
