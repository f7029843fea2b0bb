package commit

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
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

// EnsureAdmin makes given the token named admin, in place of any other. Where given is
// empty or has ended, and there is no admin, it makes one up and returns it; only its hash is kept.
func (c *Writer) EnsureAdmin(ctx context.Context, given string) (made string, _ error) {
	var token string
	e, err := c.commitAndEndBatch(ctx, access.Root(), nil, func(b *ledger.Batch) (*record.Entry, error) {
		token = given
		if given == "" || c.Access.HasEnded(given) {
			token = newToken()
		}
		if holder := c.Access.IdentityByToken(token, b.Now()); holder != nil && holder.GetName() != access.Admin {
			return nil, input.Errorf("the admin token is already that of %s; choose another", holder.GetName())
		} else if holder != nil || token != given && c.Access.HasAdmin(b.Now()) {
			return nil, nil
		}
		return addToken(b, access.Host, &storedv1.Token{Name: access.Admin, Hash: access.Hash(token), Roles: []string{access.Admin}})
	})
	if e != nil && token != given {
		made = token
	}
	return made, err
}

// Grant makes a grant, and its token unless it is for an OIDC provider's. A ttl of zero is for ever.
// The entry is a proposal where the grant needs a second person.
func (c *Writer) Grant(ctx context.Context, by *access.Identity, grant *storedv1.Token, ttl time.Duration, replace bool) (e *record.Entry, token string, err error) {
	if grant.GetOidc() == nil {
		token = newToken()
		grant.Hash = access.Hash(token)
	}
	e, err = c.commitAndEndBatch(ctx, by, nil, func(b *ledger.Batch) (*record.Entry, error) {
		if err := c.Access.CheckGrant(grant, b.View().Definitions().Schema); err != nil {
			return nil, err
		} else if !replace && c.Access.IdentityByName(grant.GetName(), b.Now()) != nil {
			return nil, fmt.Errorf("%w: %s already has a grant; choose another name, or replace it, which ends the old one", ErrConflict, grant.GetName())
		}
		if ttl > 0 {
			grant.Expires = new(int64(b.Now().Add(ttl)))
		}
		return c.addOrPropose(b, by, &storedv1.Entry{Kind: &storedv1.Entry_Token{Token: grant}})
	})
	return e, token, err
}

// Delegate makes a task credential from the caller's own rights or, for an admin, from those of a named agent.
func (c *Writer) Delegate(ctx context.Context, by *access.Identity, agent string, asked *storedv1.Token, ttl time.Duration) (*record.Entry, string, error) {
	parent, token := by, newToken()
	if agent != "" && agent != by.GetName() {
		if !by.Is(access.Admin) {
			return nil, "", fmt.Errorf("%w: only an admin makes a credential for another agent; leave agent out", access.ErrForbidden)
		} else if parent = c.Access.IdentityByName(agent, c.Ledger.Now()); parent == nil || !parent.Is(access.Agent) {
			return nil, "", input.Errorf("agent: there is no agent %s; grant it first", input.Quote(agent))
		}
	}
	task := access.TaskOf(parent, asked.GetTask())
	anyones, own := record.TaskKey(task, ""), record.TaskKey(task, parent.GetName())
	e, err := c.commitAndEndBatch(ctx, by, []string{anyones, own}, func(b *ledger.Batch) (*record.Entry, error) {
		t := proto.CloneOf(asked)
		t.Task, t.Hash, t.Expires = task, access.Hash(token), new(int64(b.Now().Add(ttl)))
		if err := c.mayDelegate(parent, t, b); err != nil {
			return nil, err
		} else if b.Pointer(anyones) > 0 && b.Pointer(own) == 0 && !by.Is(access.Admin) { // it would share that task's counts, and what it has completed
			return nil, fmt.Errorf("%w: the task %s is another agent's; choose another id", ErrConflict, task)
		}
		e, err := addToken(b, by.GetName(), t)
		for _, key := range []string{anyones, own} {
			if err == nil && b.Pointer(key) == 0 {
				b.SetPointer(key, e)
			}
		}
		return e, err
	})
	return e, token, err
}

func (c *Writer) mayDelegate(parent *access.Identity, t *storedv1.Token, b *ledger.Batch) error {
	if err := c.Access.CheckInForce(parent, b.Now()); err != nil {
		return err
	} else if stop := c.Access.StopReason(&storedv1.Caller{Agent: parent.GetName(), Task: t.GetTask(), Grants: parent.Grants}, "", 0); stop != nil {
		return fmt.Errorf("%w: %s", access.ErrForbidden, stop.GetMessage().GetText())
	}
	if !c.Access.HasRoomForTask(parent.GetName(), b.Now()) {
		return fmt.Errorf("%w: %s has too many task credentials in force; revoke some, or give them a shorter ttl", ErrState, parent.GetName())
	}
	return access.Narrow(parent, t, b.View().Definitions().Schema)
}

// Revoke ends a grant, by its id or else its name. It returns the grant's entry, and the revocation's.
func (c *Writer) Revoke(ctx context.Context, by *access.Identity, id uint64, name, reason string) (grant, revocation *record.Entry, err error) {
	var found *record.Entry
	revocation, err = c.commitAndEndBatch(ctx, by, nil, func(b *ledger.Batch) (*record.Entry, error) {
		target := id
		if named := c.Access.IdentityByName(name, b.Now()); named != nil {
			target = named.Grants[0]
		}
		found = c.Access.Grant(target, b.Now())
		if found == nil || !by.Is(access.Admin) && !isDelegatedBy(found, by) {
			return nil, input.Errorf("no such grant of yours is in force; give the name or the id of one that is")
		}
		r := &storedv1.Revocation{Grant: target, Reason: reason}
		if found.GetToken().GetTask() != "" {
			r.Expires = found.GetToken().Expires
		}
		return addEntry(b, by.GetName(), &storedv1.Entry{Kind: &storedv1.Entry_Revocation{Revocation: r}})
	})
	if err != nil {
		return nil, nil, err
	}
	return found, revocation, nil
}

// isDelegatedBy reports whether a grant is the agent's own task credential, or one that was made from its token.
func isDelegatedBy(grant *record.Entry, by *access.Identity) bool {
	t := grant.GetToken()
	return t.GetTask() != "" && t.GetName() == by.GetName() && len(by.Grants) > 0 &&
		(grant.GetRevision() == by.Grants[0] || slices.Contains(t.GetParents(), by.Grants[0]))
}

// Set writes a kill switch, a mode, a provider, a webhook or a rotation, once vet has passed it under the log's lock.
// The entry that it returns is a proposal where the change needs a second person.
func (c *Writer) Set(ctx context.Context, by *access.Identity, e *storedv1.Entry, vet func(*ledger.Batch) error) (*record.Entry, error) {
	return c.commitAndEndBatch(ctx, by, nil, func(b *ledger.Batch) (*record.Entry, error) {
		if err := vet(b); err != nil {
			return nil, err
		}
		return c.addOrPropose(b, by, e)
	})
}

// addOrPropose writes a change or, where it needs a second person, its proposal. Answering that is left to package load.
func (c *Writer) addOrPropose(b *ledger.Batch, by *access.Identity, e *storedv1.Entry) (*record.Entry, error) {
	if change := c.Access.NeedsApproval(e); change != nil {
		e = &storedv1.Entry{Kind: &storedv1.Entry_Proposal{Proposal: &storedv1.Proposal{Loosening: change, Aliases: by.Aliases(), Grants: by.Grants}}}
	}
	return addEntry(b, by.GetName(), e)
}

// PublishKey is the Publish of the tenant's keys.
func (c *Writer) PublishKey(ctx context.Context, key *storedv1.Key) (uint64, error) {
	e, err := c.commitAndEndBatch(ctx, access.Root(), nil, func(b *ledger.Batch) (*record.Entry, error) {
		return addEntry(b, access.Host, &storedv1.Entry{Kind: &storedv1.Entry_Key{Key: key}})
	})
	if err != nil {
		return 0, err
	}
	return e.GetRevision(), nil
}
