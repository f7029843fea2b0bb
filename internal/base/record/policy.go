package record

import (
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

func policyTarget(name string) string { return policyPrefix + name }

func versionKey(name string, version uint32) string {
	return policyTarget(name) + sep + Order(uint64(version))[8:]
}

// Policy returns the record that puts a policy version in the graph. all is
// every version that the tenant has, of any policy.
func Policy(p *storedv1.Policy, all []*storedv1.Policy) store.Record {
	name := p.GetName().GetText()
	key := versionKey(name, p.GetVersion())
	links := []store.Link{{Type: linkVersionOf, To: policyTarget(name), Order: key}}
	var below uint32
	for _, other := range all {
		if other.GetName().GetText() == name && other.GetVersion() < p.GetVersion() {
			below = max(below, other.GetVersion())
		}
	}
	if below > 0 {
		links = append(links, store.Link{Type: linkSupersedes, To: versionKey(name, below), Order: key})
	}
	for _, rule := range p.GetRules() {
		for _, o := range rule.GetOverrides() {
			target, _, _ := strings.Cut(o.GetText(), "#")
			if l := (store.Link{Type: linkOverrides, To: policyTarget(target), Order: key}); !slices.Contains(links, l) {
				links = append(links, l)
			}
		}
	}
	return store.Record{Key: key, Label: LabelPolicy, Body: Encode(p), Links: links}
}
