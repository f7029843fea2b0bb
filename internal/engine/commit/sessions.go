package commit

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// StartSession writes a session for the caller, and returns its token. See [access.State.NewSession].
func (w *Writer) StartSession(ctx context.Context, by *access.Identity, challenge string) (e *record.Entry, token string, err error) {
	var keys []string
	if by.NonceKey() != "" {
		keys = append(keys, by.NonceKey())
	}
	e, err = w.commitAndEndBatch(ctx, by, keys, func(b *ledger.Batch) (*record.Entry, error) {
		if by.NonceKey() != "" && b.Pointer(by.NonceKey()) > 0 {
			return nil, fmt.Errorf("%w: that ID token has already started a session; sign in again", access.ErrForbidden)
		}
		session, newToken, err := w.Access.NewSession(by, challenge, b.Now())
		if err != nil {
			return nil, err
		}
		token = newToken
		e, err := addEntry(b, by.GetName(), &storedv1.Entry{Kind: &storedv1.Entry_Session{Session: session}})
		if err == nil && by.NonceKey() != "" {
			b.SetPointer(by.NonceKey(), e)
		}
		return e, err
	})
	return e, token, err
}

// SignOut ends the caller's session.
func (w *Writer) SignOut(ctx context.Context, by *access.Identity) (*record.Entry, error) {
	return w.commitAndEndBatch(ctx, by, nil, func(b *ledger.Batch) (*record.Entry, error) {
		r := &storedv1.Revocation{Grant: by.Session, Expires: by.Expires}
		return addEntry(b, by.GetName(), &storedv1.Entry{Kind: &storedv1.Entry_Revocation{Revocation: r}})
	})
}

// RevokeSessions ends one session by its id, or else all of a person's. It returns their entries, and the revocation's.
func (w *Writer) RevokeSessions(
	ctx context.Context, by *access.Identity, id uint64, person, reason string,
) (ended []*record.Entry, revocation *record.Entry, err error) {
	revocation, err = w.commitAndEndBatch(ctx, by, nil, func(b *ledger.Batch) (*record.Entry, error) {
		r := &storedv1.Revocation{Grant: id, Person: person, Reason: reason}
		if session := w.Access.Session(id, b.Now()); session != nil {
			ended, r.Person = []*record.Entry{session}, session.GetActor()
		} else if id > 0 {
			return nil, input.Errorf("id: no session %d is in force; give the person's name", id)
		} else if err := w.Access.CheckPerson(person, b.Now()); err != nil {
			return nil, err
		} else {
			ended = w.Access.SessionsOf(person, b.Now())
		}
		return addEntry(b, by.GetName(), &storedv1.Entry{Kind: &storedv1.Entry_Revocation{Revocation: r}})
	})
	return ended, revocation, err
}

// DisplayName returns how to show an actor: for an "issuer|subject", the name with which they last signed in, and otherwise
// the actor itself. A name is personal, so it is read each time, in case it was erased. It is never for telling who someone is.
func (w *Writer) DisplayName(ctx context.Context, actor string) string {
	if !strings.Contains(actor, "|") {
		return actor
	}
	name, err := w.latestName(ctx, actor)
	if err != nil && ctx.Err() == nil {
		slog.Warn("a person's name cannot be read, so their id is shown", "tenant", w.Tenant, "error", err)
	}
	if name == "" {
		return actor
	}
	return name
}

// latestName looks past a few sessions with no name, as those of pasted tokens may be, but never past an erased one.
func (w *Writer) latestName(ctx context.Context, person string) (string, error) {
	for e, err := range record.LinkedEntries(ctx, w.Store, record.LinkAccess, record.SessionsTarget(person), store.Range{Reverse: true, Limit: 10}) {
		if err != nil {
			return "", err
		}
		if name, _, ok := record.ProfileOf(e); name != "" || !ok {
			return name, nil
		}
	}
	return "", nil
}
