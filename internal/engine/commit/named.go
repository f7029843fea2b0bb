package commit

import (
	"context"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Limits on the nodes by which a refused request is found.
const (
	maxNamed   = 1000
	maxGuessed = 100 // of invalid arguments, where each takes a read of the store
)

// namedNodes returns the nodes that a request named, and that it was refused too early to be about. They are only for finding it.
// Invalid arguments may have any text where an id belongs, so of theirs only the nodes that the tenant knows are kept.
func (w *Writer) namedNodes(ctx context.Context, s *schema.Schema, d *storedv1.Decision) (named []string, _ error) {
	if !refusesCaller(d) && !hasReason(d, storedv1.Code_CODE_INVALID_ARGUMENTS, storedv1.Code_CODE_UNKNOWN_ACTION) {
		return nil, nil
	}
	add := func(node value.Ref) {
		if node != "" && !slices.Contains(d.GetAbout(), string(node)) {
			named = append(named, string(node))
		}
	}
	add(principalOf(s, d.GetRequest()))
	action, args := s.Actions[d.GetRequest().GetAction()], d.GetRequest().GetArgs().GetText()
	limit, isValid := maxGuessed, false
	if action != nil {
		if _, _, err := s.ParseArgs(action, args); err == nil {
			limit, isValid = maxNamed, true
		}
	}
	for _, node := range s.MentionedNodes(action, args, limit) {
		isKept := isValid
		if !isValid {
			var err error
			if isKept, err = logread.IsKnownNode(ctx, w.Store, string(node)); err != nil {
				return nil, err
			}
		}
		if isKept {
			add(node)
		}
	}
	slices.Sort(named)
	return slices.Compact(named), nil
}
