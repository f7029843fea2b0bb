package precept

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// ErrWithheld marks the error of a tool that ran, but whose result could not be made to meet an obligation.
var ErrWithheld = errors.New("the tool ran, but its result is withheld")

// A Handler meets the obligations of one name, each of which has a value. It needs at least one of its functions.
type Handler struct {
	// Before is called ahead of the tool. If it fails, the tool does not run.
	Before func(ctx context.Context, value json.RawMessage) error
	// After returns what may be seen of the tool's result. If it fails, the result is withheld.
	After func(ctx context.Context, value, result json.RawMessage) (json.RawMessage, error)
}

// A handledObligation is an obligation with its handler.
type handledObligation struct {
	Handler
	name  string
	value json.RawMessage
}

// findHandlers fails if an obligation has no handler.
func (c *call) findHandlers(obligations []*preceptv1.Obligation) (handled []handledObligation, _ error) {
	for _, o := range obligations {
		h := c.handlers[o.GetName()]
		if h.Before == nil && h.After == nil {
			return nil, fmt.Errorf("it comes with the obligation %.100q, which nothing here meets", o.GetName())
		}
		handled = append(handled, handledObligation{h, o.GetName(), json.RawMessage(o.GetValueJson())})
	}
	return handled, nil
}

func runBeforeHandlers(ctx context.Context, handled []handledObligation) error {
	for _, o := range handled {
		if o.Before == nil {
			continue
		}
		if err := o.Before(ctx, o.value); err != nil {
			return fmt.Errorf("the obligation %q was not met: %w", o.name, err)
		}
	}
	return nil
}

// Finish returns a tool's result as the obligations leave it, or [ErrWithheld].
func (c *Clearance) Finish(ctx context.Context, result json.RawMessage) (_ json.RawMessage, err error) {
	for _, o := range c.handled {
		if o.After == nil {
			continue
		}
		if result, err = o.After(ctx, o.value, result); err != nil {
			return nil, fmt.Errorf("%w: the obligation %q was not met: %w", ErrWithheld, o.name, err)
		}
	}
	return result, nil
}
