package decide

import (
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/base/slab"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// docketBytes is room to encode most decisions in.
const docketBytes = 4 << 10

// A Scratch is the memory in which one decision after another is made. A decision's message, results,
// lists of nodes and reads are good only until its docket is used again. The zero value is ready for use.
type Scratch struct {
	decision         storedv1.Decision
	enforced, shadow hearing
	about, nodes     [16]string
	reads            record.Reads
}

// A form hands out the messages that a hearing's results are written in.
type form struct {
	policies list[storedv1.PolicyResult]
	versions list[storedv1.VersionResult]
	rules    list[storedv1.RuleResult]
	clocks   slab.Of[int64]
}

func (f *form) reset() {
	f.policies.reset()
	f.versions.reset()
	f.rules.reset()
	f.clocks.Reset()
}

// A list hands out the repeated fields of one kind of message.
type list[M any] struct {
	fields   slab.Of[*M]
	messages slab.Of[M]
}

// start returns an empty field with room for n.
func (l *list[M]) start(n int) []*M { return l.fields.Make(n)[:0] }

// add appends a new message to a field.
func (l *list[M]) add(field *[]*M) *M {
	m := l.messages.New()
	*field = append(*field, m)
	return m
}

func (l *list[M]) reset() {
	l.fields.Reset()
	l.messages.Reset()
}
