package record

import (
	"github.com/precept-graph/precept/internal/base/slab"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An Arena is reusable memory for the messages of one decision. What it hands
// out is valid until [Arena.Reset]. The zero value is ready for use.
type Arena struct {
	Policies slab.Pointers[storedv1.PolicyResult]
	Versions slab.Pointers[storedv1.VersionResult]
	Rules    slab.Pointers[storedv1.RuleResult]
	Reads    slab.Pointers[storedv1.Read]
	Times    slab.Of[int64]
	Numbers  slab.Of[uint32]
	Texts    slab.Of[string]
	Loads    slab.Of[[]byte]
}

// Reset takes back all that was handed out.
func (a *Arena) Reset() {
	a.Policies.Reset()
	a.Versions.Reset()
	a.Rules.Reset()
	a.Reads.Reset()
	a.Times.Reset()
	a.Numbers.Reset()
	a.Texts.Reset()
	a.Loads.Reset()
}
