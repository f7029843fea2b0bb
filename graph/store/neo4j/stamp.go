package neo4j

import (
	"fmt"
	"math/rand/v2"

	"github.com/precept-graph/precept/graph/store"
)

// A stampedHead is a head with the random stamp of the commit that moved it there. A log that has been replaced by
// another as long has the same revision, and another stamp. The ledger finds one that is shorter or longer.
type stampedHead struct{ revision, stamp int64 }

// newStamp repeats the revision's low 32 bits. A read without the lock may see the revision of
// one commit with the stamp of the next, and that must not pass for a loss.
func newStamp(revision uint64) int64 {
	return 1<<62 | rand.Int64N(1<<30)<<32 | int64(uint32(revision))
}

func (h stampedHead) contradicts(other stampedHead) bool {
	isStamped := func(h stampedHead) bool { return h.stamp != 0 && uint32(h.stamp) == uint32(h.revision) }
	return h.revision == other.revision && h.stamp != other.stamp && isStamped(h) && isStamped(other)
}

func (t *tenant) knownHead() stampedHead {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.known
}

// learn takes in a head that is durable, given what was known before it was read. It reports a loss only once, so that the tenant's stop can be written.
func (t *tenant) learn(before, found stampedHead) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	isLost := found.contradicts(t.known)
	if isLost || found.revision > t.known.revision || t.known == before {
		t.known = found
	}
	if isLost {
		return fmt.Errorf("%w: %s has another entry at revision %d than this server has seen", store.ErrLostEntries, t.db.where, found.revision)
	}
	return nil
}
