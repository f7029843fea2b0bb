package graph

import (
	"time"

	"github.com/precept-graph/precept/graph/value"
)

// warm has the processor fetch what deciding will want of some nodes' dossiers. A rule would follow one pointer
// after another, and wait for memory at each; these loads do not depend on each other, so they wait together.
// The sum means nothing, and only keeps the compiler from dropping them.
func warm(nodes []*Node) (sum int) {
	const most = 8
	for _, n := range nodes {
		if d := n.facts; len(d.slots) > 0 {
			sum += len(d.slots[0].lines) + len(d.slots[len(d.slots)/2].lines) + int(d.facts[len(d.facts)-1].From)
		}
	}
	for _, n := range nodes {
		for _, s := range n.facts.slots[:min(len(n.facts.slots), most)] {
			sum += int(s.lines[0].From) + len(s.lines[0].load.id)
		}
	}
	for _, n := range nodes {
		for _, s := range n.facts.slots[:min(len(n.facts.slots), most)] {
			switch v := s.lines[0].value.(type) {
			case string:
				sum += len(v)
			case value.Ref:
				sum += len(v)
			case value.Date:
				sum += int(v)
			case time.Time:
				sum += v.Nanosecond()
			case value.Money:
				sum += len(v.Currency)
			}
		}
	}
	return sum
}
