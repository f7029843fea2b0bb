package rules

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/precept-graph/precept/graph"
)

// A Catalog keeps the compiled policies of the views that were used last.
type Catalog struct {
	sets *lru.Cache[*graph.Definitions, *Set]
}

// NewCatalog returns an empty catalog.
func NewCatalog() *Catalog {
	sets, _ := lru.New[*graph.Definitions, *Set](8) // only a size below 1 fails
	return &Catalog{sets: sets}
}

// Of returns the policies that a view has.
func (c *Catalog) Of(v graph.View) *Set {
	d := v.Definitions()
	if set, ok := c.sets.Get(d); ok {
		return set
	}
	set := NewSet(d.Schema, d.Policies())
	if other, raced, _ := c.sets.PeekOrAdd(d, set); raced {
		return other
	}
	return set
}
