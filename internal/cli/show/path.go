package show

import (
	"strings"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// briefPaths is how many paths a brief tree gives for one traversal.
const briefPaths = 4

func hasPaths(r *preceptv1.Reading) bool { return len(r.GetPaths()) > 0 }

// paths returns a line for each path of a traversal, with the sources of its edges.
func (t *tree) paths(r *preceptv1.Reading) (lines []string) {
	for _, p := range r.GetPaths() {
		var facts []*preceptv1.Fact
		for _, i := range p.GetEvidence() {
			if all := r.GetEvidence(); int(i) < len(all) && all[i].GetRole() == preceptv1.EvidenceRole_EVIDENCE_ROLE_WINNER {
				facts = append(facts, all[i].GetFact())
			}
		}
		lines = append(lines, "  "+p.GetText()+t.sources(facts...))
	}
	if !t.all && len(lines) > briefPaths+1 {
		lines = append(lines[:briefPaths], "  "+more(len(lines)-briefPaths, "path"))
	}
	if r.GetOmitted() > 0 {
		lines = append(lines, "  read "+Count(uint64(r.GetOmitted()), "fact")+" on the way, too many to list")
	}
	return lines
}

// pathStarts returns the nodes at which the readings' paths start.
func pathStarts(readings []*preceptv1.Reading) map[string]bool {
	starts := map[string]bool{}
	for _, r := range readings {
		for _, p := range r.GetPaths() {
			first, _, _ := strings.Cut(p.GetText(), " ─")
			starts[first] = true
		}
	}
	return starts
}
