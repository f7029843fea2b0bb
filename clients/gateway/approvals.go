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

const mostReviews = 10_000

// approvals remembers the review that each call opened, since a model can only make the
// call again. It grants nothing: Precept checks that an approval is for the request.
type approvals struct {
	mu      sync.Mutex
	reviews *simplelru.LRU[callKey, string]
}

type callKey [sha256.Size]byte

func newApprovals() *approvals {
	reviews, _ := simplelru.NewLRU[callKey, string](mostReviews, nil) // only a size of zero fails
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

// note takes the answer to a call that offered a review, or none. An outage or a kill switch loses no approval.
func (a *approvals) note(key callKey, offered string, answer error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r, refused := errors.AsType[*precept.Refusal](answer)
	switch {
	case !refused || status.Code(r.Cause) == codes.NotFound || slices.ContainsFunc(r.Reasons, rejects):
		if id, _ := a.reviews.Peek(key); id == offered {
			a.reviews.Remove(key)
		}
	case r.ReviewID != "" && (r.Cause == nil || r.ReviewID != offered):
		a.reviews.Add(key, r.ReviewID)
	}
}

func rejects(r *preceptv1.Reason) bool {
	return r.GetCode() == preceptv1.ReasonCode_REASON_CODE_REJECTED
}
