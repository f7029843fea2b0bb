package cases

import (
	"context"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

func isGiven(n input.Node) bool {
	for key := range n.Entries() {
		if key.String() == "given" {
			return true
		}
	}
	return false
}

// parseGiven reads an earlier decision that is not judged again, since the facts or the policies that gave it may be gone.
func parseGiven(n input.Node, s *schema.Schema) step {
	keys := n.Fields("a given decision", "given!", "action!", "at!", "about!", "args", "args_json", "agent", "task", "outcome")
	if keys["given"].OneOf("allow", "deny", "review") != "allow" && keys["outcome"].Set() {
		keys["outcome"].Errorf(`outcome goes only with "given: allow"; write that, or remove it`)
	}
	st := parseStep(n, keys, s)
	st.given = storedv1.Verdict(storedv1.Verdict_value[verdictPrefix+strings.ToUpper(keys["given"].String())])
	for _, node := range keys["about"].List() {
		st.about = append(st.about, nonBlank(node))
	}
	return st
}

func (s step) assume(ctx context.Context, t *story) error {
	id, err := t.Assume(ctx, s.caller(), s.request, s.given, s.about)
	if err != nil {
		return placed(s.place, err)
	}
	return s.reportOutcomes(ctx, t, id)
}
