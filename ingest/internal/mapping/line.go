package mapping

import (
	"hash/maphash"

	"github.com/precept-graph/precept/graph/value"
)

// A jsonLine is a JSON object that is being written.
type jsonLine struct{ text []byte }

func (l *jsonLine) reset() *jsonLine {
	l.text = append(l.text[:0], '{')
	return l
}

// key starts a member. Its name needs no escaping.
func (l *jsonLine) key(name string) {
	if l.text[len(l.text)-1] != '{' {
		l.text = append(l.text, ',')
	}
	l.text = append(append(append(l.text, '"'), name...), '"', ':')
}

// add writes a member, whose value is null where v is nil.
func (l *jsonLine) add(name string, v any) {
	l.key(name)
	if v == nil {
		v = value.Null{}
	}
	l.text = value.AppendJSON(l.text, v)
}

// addIfSet writes a member unless v is nil.
func (l *jsonLine) addIfSet(name string, v any) {
	if v != nil {
		l.add(name, v)
	}
}

// addFlag writes a member that is true, and leaves out one that is false.
func (l *jsonLine) addFlag(name string, flag bool) {
	if flag {
		l.add(name, true)
	}
}

func (l *jsonLine) open(name string) {
	l.key(name)
	l.text = append(l.text, '{')
}

func (l *jsonLine) close() { l.text = append(l.text, '}') }

// recentLines remembers the last lines by their hashes, so that a customer on a thousand rows is one fact.
type recentLines struct {
	seeds [2]maphash.Seed
	seen  map[[2]uint64]struct{}
}

func newRecentLines() recentLines {
	return recentLines{[2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, map[[2]uint64]struct{}{}}
}

func (r recentLines) isRepeat(l *jsonLine) bool {
	const maxLines = 1 << 17
	hash := [2]uint64{maphash.Bytes(r.seeds[0], l.text), maphash.Bytes(r.seeds[1], l.text)}
	if _, seen := r.seen[hash]; seen {
		return true
	}
	if len(r.seen) == maxLines {
		clear(r.seen)
	}
	r.seen[hash] = struct{}{}
	return false
}
