package commit

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

func newToken() string { return "precept_" + rand.Text() }

func addToken(b *ledger.Batch, actor string, t *storedv1.Token) (*record.Entry, error) {
	return addEntry(b, actor, &storedv1.Entry{Kind: &storedv1.Entry_Token{Token: t}})
}

// EnsureAdmin makes wanted the token named admin, in place of any other. If wanted is empty or has been revoked,
// and there is no admin, it generates a token and returns it. Only a token's hash is kept.
func (w *Writer) EnsureAdmin(ctx context.Context, wanted string) (generated string, _ error) {
	var token string
	e, err := w.commitAndEndBatch(ctx, access.Root(), nil, func(b *ledger.Batch) (*record.Entry, error) {
		token = wanted
		if wanted == "" || w.Access.HasEnded(wanted) {
			token = newToken()
		}
		if holder := w.Access.IdentityByToken(token, b.Now()); holder != nil && holder.GetName() != access.Admin {
			return nil, input.Errorf("the admin token is already that of %s; choose another", holder.GetName())
		} else if holder != nil || token != wanted && w.Access.HasAdmin(b.Now()) {
			return nil, nil
		}
		return addToken(b, access.Host, &storedv1.Token{Name: access.Admin, Hash: access.Hash(token), Roles: []string{access.Admin}})
	})
	if e != nil && token != wanted {
		generated = token
	}
	return generated, err
}

// Grant writes a grant, and returns its token unless it is for an OIDC provider's tokens or a Slack user. A ttl of zero is for ever.
// The entry is a proposal if the grant needs a second person's approval.
func (w *Writer) Grant(
	ctx context.Context, by *access.Identity, grant *storedv1.Token, ttl time.Duration, replace bool,
) (e *record.Entry, token string, err error) {
	if grant.GetOidc() == nil && grant.GetSlackUser() == "" {
		token = newToken()
		grant.Hash = access.Hash(token)
	}
	e, err = w.commitAndEndBatch(ctx, by, nil, func(b *ledger.Batch) (*record.Entry, error) {
		if err := w.Access.CheckGrant(grant, b.View().Definitions().Schema, b.Now()); err != nil {
			return nil, err
		} else if !replace && w.Access.IdentityByName(grant.GetName(), b.Now()) != nil {
			return nil, fmt.Errorf("%w: %s already has a grant; choose another name, or replace it, which ends the old one", ErrConflict, grant.GetName())
		}
		if ttl > 0 {
			grant.Expires = new(int64(b.Now().Add(ttl)))
		}
		return w.addOrPropose(b, by, &storedv1.Entry{Kind: &storedv1.Entry_Token{Token: grant}})
	})
	return e, token, err
}

// Delegate makes a task credential from the caller's own rights or, for an admin, from those of a named agent.
func (w *Writer) Delegate(
	ctx context.Context, by *access.Identity, agent string, asked *storedv1.Token, ttl time.Duration,
) (*record.Entry, string, error) {
	parent := by
	if agent != "" && agent != by.GetName() {
		if !by.Is(access.Admin) {
			return nil, "", fmt.Errorf("%w: only an admin makes a credential for another agent; leave agent out", access.ErrForbidden)
		}
		if parent = w.Access.IdentityByName(agent, w.Ledger.Now()); parent == nil || !parent.Is(access.Agent) {
			return nil, "", input.Errorf("agent: there is no agent %s; grant it first", input.Quote(agent))
		}
	}
	token := newToken()
	task := cmp.Or(asked.GetTask(), parent.GetTask(), strings.ToLower(rand.Text()))
	usedByAnyone, usedByAgent := record.TaskKey(task, ""), record.TaskKey(task, parent.GetName())
	e, err := w.commitAndEndBatch(ctx, by, []string{usedByAnyone, usedByAgent}, func(b *ledger.Batch) (*record.Entry, error) {
		t := proto.CloneOf(asked)
		t.Task, t.Hash, t.Expires = task, access.Hash(token), new(int64(b.Now().Add(ttl)))
		if err := w.mayDelegate(parent, t, b); err != nil {
			return nil, err
		}
		// It would share the other agent's counts for that task, and what that task has completed.
		if b.Pointer(usedByAnyone) > 0 && b.Pointer(usedByAgent) == 0 && !by.Is(access.Admin) {
			return nil, fmt.Errorf("%w: the task %s is another agent's; choose another id", ErrConflict, task)
		}
		e, err := addToken(b, by.GetName(), t)
		for _, key := range []string{usedByAnyone, usedByAgent} {
			if err == nil && b.Pointer(key) == 0 {
				b.SetPointer(key, e)
			}
		}
		return e, err
	})
	return e, token, err
}

func (w *Writer) mayDelegate(parent *access.Identity, t *storedv1.Token, b *ledger.Batch) error {
	if err := w.Access.CheckInForce(parent, b.Now()); err != nil {
		return err
	}
	caller := &storedv1.Caller{Agent: parent.GetName(), Task: t.GetTask(), Grants: parent.Grants}
	if stop := w.Access.StopReason(caller, "", 0); stop != nil {
		return fmt.Errorf("%w: %s", access.ErrForbidden, stop.GetMessage().GetText())
	}
	if !w.Access.HasRoomForTask(parent.GetName(), b.Now()) {
		return fmt.Errorf("%w: %s has too many task credentials in force; revoke some, or give them a shorter ttl", ErrState, parent.GetName())
	}
	return access.Narrow(parent, t, b.View().Definitions().Schema)
}

// Revoke ends a grant, by its id or else its name. It returns the grant's entry, and the revocation's.
func (w *Writer) Revoke(ctx context.Context, by *access.Identity, id uint64, name, reason string) (grant, revocation *record.Entry, err error) {
	revocation, err = w.commitAndEndBatch(ctx, by, nil, func(b *ledger.Batch) (*record.Entry, error) {
		target := id
		if named := w.Access.IdentityByName(name, b.Now()); named != nil {
			target = named.Grants[0]
		}
		grant = w.Access.Grant(target, b.Now())
		if grant == nil || !by.Is(access.Admin) && !isDelegatedBy(grant, by) {
			return nil, input.Errorf("no such grant of yours is in force; give the name or the id of one that is")
		}
		r := &storedv1.Revocation{Grant: target, Reason: reason}
		if grant.GetToken().GetTask() != "" {
			r.Expires = grant.GetToken().Expires
		}
		return addEntry(b, by.GetName(), &storedv1.Entry{Kind: &storedv1.Entry_Revocation{Revocation: r}})
	})
	return grant, revocation, err
}

// isDelegatedBy reports whether a grant is the caller's own task credential, or one that was made from the caller's token.
func isDelegatedBy(grant *record.Entry, by *access.Identity) bool {
	t := grant.GetToken()
	return t.GetTask() != "" && t.GetName() == by.GetName() && len(by.Grants) > 0 &&
		(grant.GetRevision() == by.Grants[0] || slices.Contains(t.GetParents(), by.Grants[0]))
}

// Set writes a kill switch, a mode, a provider, a webhook or a rotation, if check passes under the log's lock.
// The entry that it returns is a proposal if the change needs a second person's approval.
func (w *Writer) Set(ctx context.Context, by *access.Identity, e *storedv1.Entry, check func(*ledger.Batch) error) (*record.Entry, error) {
	return w.commitAndEndBatch(ctx, by, nil, func(b *ledger.Batch) (*record.Entry, error) {
		if err := check(b); err != nil {
			return nil, err
		}
		return w.addOrPropose(b, by, e)
	})
}

// addOrPropose writes a change, or its proposal if it needs a second person. Answering proposals is left to package load.
func (w *Writer) addOrPropose(b *ledger.Batch, by *access.Identity, e *storedv1.Entry) (*record.Entry, error) {
	if change := w.Access.NeedsApproval(e); change != nil {
		proposal := &storedv1.Proposal{Loosening: change, Aliases: by.Aliases(), Grants: by.Grants}
		e = &storedv1.Entry{Kind: &storedv1.Entry_Proposal{Proposal: proposal}}
	}
	return addEntry(b, by.GetName(), e)
}

// PublishKey writes a public key to the log. It serves as [signing.Keys.Publish].
func (w *Writer) PublishKey(ctx context.Context, key *storedv1.Key) (uint64, error) {
	e, err := w.commitAndEndBatch(ctx, access.Root(), nil, func(b *ledger.Batch) (*record.Entry, error) {
		return addEntry(b, access.Host, &storedv1.Entry{Kind: &storedv1.Entry_Key{Key: key}})
	})
	if err != nil {
		return 0, err
	}
	return e.GetRevision(), nil
}
