package record

import (
	"fmt"
	"strings"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Relink gives a record that was read back the links that it was written with.
// It does not take a policy version's, whose links depend on the other versions.
func Relink(rec store.Record) (store.Record, error) {
	var err error
	switch rec.Label {
	case LabelEntry, LabelDecision:
		var e *Entry
		if e, _, err = DecodeEntry(rec); err == nil {
			rec.Links = LinksOf(e)
		}
	case LabelFact:
		var f storedv1.Fact
		err = Decode(rec, &f)
		rec.Links = factLinks(rec.Key, &f)
	case LabelPointer:
		var p storedv1.Pointer
		err = Decode(rec, &p)
		rec.Links = Pointer(rec.Key, &p).Links
	case LabelLoad, LabelChunk, LabelPersonal, LabelDelivery:
	default:
		err = fmt.Errorf("record %q has the unknown label %q", rec.Key, rec.Label)
	}
	return rec, err
}

// LinksOf returns the links that an entry was written with.
func LinksOf(e *Entry) []store.Link { return appendLinks(nil, e.Entry, Order(e.GetRevision())) }

// ListOf returns the action, the edge or the field whose list a link is in, where its target has several, and else "".
func ListOf(l store.Link) string {
	if l.Type != LinkCounts && l.Type != LinkIncoming && l.Type != LinkChanges {
		return ""
	}
	name, _, _ := strings.Cut(l.Order, sep)
	return name
}

// CommitOf returns the key of the record that makes a chunk, a fact, or a fact's personal values visible.
func CommitOf(rec store.Record) (string, error) {
	switch rec.Label {
	case LabelChunk:
		load, _, _ := strings.Cut(strings.TrimPrefix(rec.Key, chunkPrefix), "/")
		return CommitPrefix + load, nil
	case LabelPersonal:
		return CommitPrefix + loadIn(strings.TrimSuffix(rec.Key, personalSuffix)), nil
	}
	var f storedv1.Fact
	err := Decode(rec, &f)
	return CommitKey(f.GetLoad()), err
}

// loadIn returns the id of the load, in hexadecimal, in a key that [FactKey] gave.
func loadIn(factKey string) string {
	const seqDigits = 8
	if answer, isAnswer := strings.CutPrefix(factKey, AnswerPrefix); isAnswer {
		load, _, _ := strings.Cut(answer, "/")
		return load
	}
	_, rest, _ := strings.Cut(factKey, sep)
	return rest[:max(0, len(rest)-seqDigits)]
}
