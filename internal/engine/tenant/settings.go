package tenant

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/access/signin"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// commitSetting commits a setting. It returns the revision from which that holds or, where it needs approval, the id of its proposal.
func (t *Tenant) commitSetting(ctx context.Context, caller *Caller, e *storedv1.Entry, check func(*ledger.Batch) error) (revision uint64, proposalID string, _ error) {
	written, err := t.writer.Set(ctx, caller, e, check)
	if err != nil {
		return 0, "", err
	} else if written.GetProposal() != nil {
		return 0, written.ID(), nil
	}
	return written.GetRevision(), "", nil
}

// SetMode switches actions between observed and enforced.
func (t *Tenant) SetMode(ctx context.Context, caller *Caller, req *preceptv1.SetModeRequest) (*preceptv1.SetModeResponse, error) {
	m := &storedv1.Mode{Actions: slices.Compact(slices.Sorted(slices.Values(req.GetActions()))), Observe: req.GetObserve(), Reason: req.GetReason()}
	revision, proposalID, err := t.commitSetting(ctx, caller, &storedv1.Entry{Kind: &storedv1.Entry_Mode{Mode: m}}, func(b *ledger.Batch) error {
		return cmp.Or(checkNote("reason", m.GetReason()), access.CheckMode(m, b.View().Definitions().Schema))
	})
	return &preceptv1.SetModeResponse{Revision: revision, ProposalId: proposalID}, err
}

// SetIssuer trusts an OIDC provider, or stops trusting it.
func (t *Tenant) SetIssuer(ctx context.Context, caller *Caller, req *preceptv1.SetIssuerRequest) (*preceptv1.SetIssuerResponse, error) {
	wanted := req.GetIssuer()
	i := &storedv1.Issuer{
		Issuer: wanted.GetIssuer(), JwksUrl: wanted.GetJwksUrl(), Audience: wanted.GetAudience(), PrincipalClaim: wanted.GetPrincipalClaim(),
	}
	if err := signin.Configure(ctx, i, wanted); err != nil {
		return nil, err
	}
	revision, proposalID, err := t.commitSetting(ctx, caller, &storedv1.Entry{Kind: &storedv1.Entry_Issuer{Issuer: i}}, func(*ledger.Batch) error {
		return t.writer.Access.CheckIssuer(i)
	})
	return &preceptv1.SetIssuerResponse{Revision: revision, ProposalId: proposalID}, err
}

// RotateKeys makes every replica sign with a new key.
func (t *Tenant) RotateKeys(ctx context.Context, caller *Caller, req *preceptv1.RotateKeysRequest) (*preceptv1.RotateKeysResponse, error) {
	rotation := &storedv1.Entry{Kind: &storedv1.Entry_Rotation{Rotation: &storedv1.Rotation{Void: req.GetVoidPermits()}}}
	revision, _, err := t.commitSetting(ctx, caller, rotation, func(*ledger.Batch) error { return nil })
	return &preceptv1.RotateKeysResponse{Revision: revision}, err
}

// GetKeys returns the public keys, which are no secret: the caller may be nil.
func (t *Tenant) GetKeys(ctx context.Context, _ *Caller, _ *preceptv1.GetKeysRequest) (*preceptv1.GetKeysResponse, error) {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	text, err := json.Marshal(t.writer.Keys.PublicKeys(t.ledger.Now()))
	return &preceptv1.GetKeysResponse{JwksJson: string(text)}, err
}

// GetAccess lists what is in force.
func (t *Tenant) GetAccess(ctx context.Context, _ *Caller, _ *preceptv1.GetAccessRequest) (*preceptv1.GetAccessResponse, error) {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	const maxTasks = 1000
	res := &preceptv1.GetAccessResponse{Sessions: t.sessionsOf(ctx, t.writer.Access.Sessions(t.ledger.Now())...)}
	var tasks []*preceptv1.Grant
	for _, e := range append(t.writer.Access.InForce(t.ledger.Now()), t.writer.Access.Webhooks()...) {
		switch s, i, w := e.GetSwitch(), e.GetIssuer(), e.GetWebhook(); {
		case s != nil:
			reason, err := t.reasonOf(ctx, e)
			if err != nil {
				return nil, err
			}
			res.Switches = append(res.Switches, &preceptv1.Switch{
				Kind: s.GetKind(), Target: s.GetTarget(), Stop: true, Reason: reason, SetBy: e.GetActor(), SetAt: timeOf(e),
			})
		case i != nil:
			res.Issuers = append(res.Issuers, &preceptv1.Issuer{
				Issuer: i.GetIssuer(), JwksUrl: i.GetJwksUrl(), Audience: i.GetAudience(), PrincipalClaim: i.GetPrincipalClaim(),
				ClientId: i.GetClient().GetId(), SecretName: i.GetClient().GetSecretName(), Scopes: i.GetClient().GetScopes(),
			})
		case w != nil:
			res.Webhooks = append(res.Webhooks, t.webhookOf(ctx, e))
		case e.GetToken().GetTask() != "":
			tasks = append(tasks, grantOf(e))
		default:
			res.Grants = append(res.Grants, grantOf(e))
		}
	}
	res.Grants = append(res.Grants, tasks[max(0, len(tasks)-maxTasks):]...)
	observed := t.writer.Access.Observed()
	for _, action := range slices.Sorted(maps.Keys(observed)) {
		e := observed[action]
		reason, err := t.reasonOf(ctx, e)
		if err != nil {
			return nil, err
		}
		res.Observed = append(res.Observed, &preceptv1.Observation{Action: action, Reason: reason, SetBy: e.GetActor(), SetAt: timeOf(e)})
	}
	return res, nil
}

// reasonOf reads the reason of a setting from the store, since it may have been erased.
func (t *Tenant) reasonOf(ctx context.Context, setting *record.Entry) (string, error) {
	if record.Note(setting.Entry) == "" {
		return setting.GetSwitch().GetReason(), nil
	}
	stored, err := record.GetEntry(ctx, t.store, setting.GetRevision())
	if stored == nil {
		return "", err
	}
	return record.Note(stored.Entry), nil
}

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
