package precept

import (
	"context"
	"encoding/json"
	"time"
)

// An Option changes how a call is guarded. Of two that set the same thing, the later wins.
type Option func(*call)

// Principal names the node that the agent acts for, such as "Customer/7". The default is the token's.
func Principal(node string) Option { return func(k *call) { k.principal = node } }

// CallID gives the host's id of the tool call. A call that comes again with the same id and
// arguments gets the same decision, and is refused if it may have run.
func CallID(id string) Option { return func(k *call) { k.id = id } }

// Approval offers the review that an earlier [Refusal] of the same call named.
func Approval(reviewID string) Option { return func(k *call) { k.reviewID = reviewID } }

// Wait holds a REVIEW for up to so long, and asks again once people have answered it.
func Wait(d time.Duration) Option { return func(k *call) { k.wait = d } }

// Refresh is called before Precept is asked, and again after a wait, to load
// the facts that the call turns on. If it fails, the tool does not run.
func Refresh(load func(ctx context.Context, args json.RawMessage) error) Option {
	return func(k *call) { k.refresh = load }
}

// Meet says how to meet the obligations of a name. A call that comes with any other does not run.
func Meet(name string, h Handler) Option { return func(k *call) { k.handlers[name] = h } }
