package tenant

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// SetSwitch turns a kill switch on or off.
func (t *Tenant) SetSwitch(ctx context.Context, caller *Caller, req *preceptv1.SetSwitchRequest) (*preceptv1.SetSwitchResponse, error) {
	wanted := req.GetSwitch()
	s := &storedv1.Switch{Kind: wanted.GetKind(), Target: wanted.GetTarget(), Stop: wanted.GetStop(), Reason: wanted.GetReason()}
	revision, _, err := t.commitSetting(ctx, caller, &storedv1.Entry{Kind: &storedv1.Entry_Switch{Switch: s}}, func(b *ledger.Batch) error {
		return cmp.Or(checkNote("reason", s.GetReason()), t.writer.Access.CheckSwitch(s, b.View().Definitions().Schema))
	})
	if err != nil {
		return nil, err
	}
	return &preceptv1.SetSwitchResponse{Revision: revision, Warning: t.stopWarning(ctx, s)}, nil
}

// stopWarning says why a stop may not do what was meant, or returns "".
// The stop is already in force, so an error from the store only leads to a warning.
func (t *Tenant) stopWarning(ctx context.Context, s *storedv1.Switch) string {
	switch target := s.GetTarget(); {
	case !s.GetStop():
	case s.GetKind() == access.ByTask:
		if found, err := t.store.Get(ctx, []string{record.TaskKey(target, "")}); err != nil || len(found) == 0 {
			return fmt.Sprintf("no credential is known for the task %s, so nothing that is running has stopped; "+
				"check its id in precept access", input.Quote(target))
		}
	case s.GetKind() != access.ByAgent:
	case strings.Contains(target, "|"):
		for _, err := range t.store.Linked(ctx, record.LinkAbout, record.NodeTarget("Agent/"+target), store.Range{Limit: 1}) {
			if err == nil {
				return ""
			}
		}
		return fmt.Sprintf("no request is known from %s, and a stop holds back only an agent's requests; "+
			"check the name, or end a person's grant with precept revoke", input.Quote(target))
	default:
		if grant := t.writer.Access.IdentityByName(target, t.ledger.Now()); grant != nil && grant.Is(access.Admin) {
			return fmt.Sprintf("%s is an admin, and can still approve, grant and resume; to end that, use precept revoke %[1]s", target)
		}
	}
	return ""
}

// RestoreNotice says what to do before a restored tenant is resumed, and is empty for any other.
func (t *Tenant) RestoreNotice() string {
	if stop := t.writer.Access.RestoreStop(); stop != nil {
		return stop.GetSwitch().GetReason()
	}
	return ""
}
