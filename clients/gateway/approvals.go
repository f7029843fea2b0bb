package gateway

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	precept "github.com/precept-graph/precept/clients/go"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const maxReviews = 10_000

// approvals remembers the review that each call opened, since a model cannot offer a review's id: it can
// only make the call again. This grants nothing, because Precept checks that an approval is for the request.
type approvals struct {
	mu      sync.Mutex
	reviews *simplelru.LRU[callKey, string]
}

type callKey [sha256.Size]byte

func newApprovals() *approvals {
	reviews, _ := simplelru.NewLRU[callKey, string](maxReviews, nil) // only a size of zero fails
	return &approvals{reviews: reviews}
}

// keyOf is the same for the calls that Precept takes to be the same.
func keyOf(c caller, name string, args []byte) callKey {
	return sha256.Sum256(fmt.Appendf(nil, "%s%q%s", c.name(), name, canonical(args)))
}

func (a *approvals) pending(key callKey) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	id, _ := a.reviews.Get(key)
	return id
}

// update records the answer to a call. offered is the review that the call offered, or "". The review is forgotten once
// it is used, rejected or unknown to Precept, but not after an outage or a kill switch.
func (a *approvals) update(key callKey, offered string, answer error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r, refused := errors.AsType[*precept.Refusal](answer)
	switch {
	case !refused || status.Code(r.Cause) == codes.NotFound || slices.ContainsFunc(r.Reasons, isRejection):
		if id, _ := a.reviews.Peek(key); id == offered {
			a.reviews.Remove(key)
		}
	case r.ReviewID != "" && (r.Cause == nil || r.ReviewID != offered):
		a.reviews.Add(key, r.ReviewID)
	}
}

func isRejection(r *preceptv1.Reason) bool {
	return r.GetCode() == preceptv1.ReasonCode_REASON_CODE_REJECTED
}
