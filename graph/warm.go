package graph

import "github.com/precept-graph/precept/graph/value"

// warmCPUCache touches the memory that reading some nodes will need. A rule would follow one pointer after another,
// and wait for memory at each. These loads do not depend on each other, so they wait together.
// The sum means nothing, and only keeps the compiler from dropping them.
func warmCPUCache(nodes []*Node) (sum int) {
	const maxFields = 8
	firstFields := func(n *Node) []fieldHistory { return n.fetched.fields[:min(len(n.fetched.fields), maxFields)] }
	for _, n := range nodes {
		if f := n.fetched; len(f.fields) > 0 {
			sum += len(f.fields[0].values) + len(f.fields[len(f.fields)/2].values) + int(f.all[len(f.all)-1].From)
		}
	}
	for _, n := range nodes {
		for _, h := range firstFields(n) {
			sum += int(h.values[0].From) + len(h.values[0].load.id)
		}
	}
	for _, n := range nodes {
		for _, h := range firstFields(n) {
			switch v := h.values[0].value.(type) {
			case string:
				sum += len(v)
			case value.Ref:
				sum += len(v)
			case value.Money:
				sum += len(v.Currency)
			}
		}
	}
	return sum
}
