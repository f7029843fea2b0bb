package control

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"slices"
	"sync"

	"github.com/precept-graph/precept/internal/ledger"
	"github.com/precept-graph/precept/internal/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// admin is the name, and the role, of the token that may call everything.
const admin = "admin"

// Admin returns the caller that the admin token identifies.
func Admin() *storedv1.Caller { return &storedv1.Caller{Agent: admin, Actions: []string{"*"}} }

// Tokens knows one tenant's bearer tokens, by their hashes. The zero value is ready to use.
type Tokens struct {
	mu     sync.RWMutex
	byHash map[[sha256.Size]byte]*storedv1.Token
}

// Follow is the tokens' [ledger.Follower].
func (t *Tokens) Follow(e *record.Entry) {
	token := e.GetToken()
	if len(token.GetHash()) != sha256.Size {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byHash == nil {
		t.byHash = map[[sha256.Size]byte]*storedv1.Token{}
	}
	maps.DeleteFunc(t.byHash, func(_ [sha256.Size]byte, old *storedv1.Token) bool { return old.GetName() == token.GetName() })
	t.byHash[[sha256.Size]byte(token.GetHash())] = token
}

// Caller returns whom a token identifies, or nil.
func (t *Tokens) Caller(token string) *storedv1.Caller {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if slices.Contains(t.byHash[sha256.Sum256([]byte(token))].GetRoles(), admin) {
		return Admin()
	}
	return nil
}

func (t *Tokens) hasAdmin() bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(t.byHash)), func(token *storedv1.Token) bool { return token.GetName() == admin })
}

// EnsureAdmin makes given the admin token, in place of any other. Where given is
// empty and there is none yet, it makes one up and returns it; only its hash is kept.
func (t *Tokens) EnsureAdmin(ctx context.Context, l *ledger.Ledger, actor, given string) (string, error) {
	token, made := given, ""
	if given == "" {
		token = "precept_" + rand.Text()
	}
	hash := sha256.Sum256([]byte(token))
	draft, err := record.NewDraft(&storedv1.Entry{Actor: actor, Kind: &storedv1.Entry_Token{
		Token: &storedv1.Token{Name: admin, Hash: hash[:], Roles: []string{admin}},
	}})
	if err != nil {
		return "", err
	}
	err = l.Commit(ctx, ledger.Proposal{Last: true, Build: func(b *ledger.Batch) error {
		if made = ""; given == "" && !t.hasAdmin() {
			made = token
		}
		if made != "" || given != "" && t.Caller(given) == nil {
			b.Add(draft)
		}
		return nil
	}})[0]
	if err != nil {
		return "", err
	}
	return made, nil
}
