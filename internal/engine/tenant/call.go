package tenant

import (
	"context"

	"google.golang.org/protobuf/proto"
)

// Call answers a request of a method. The caller must have passed [Tenant.Authorize], or be nil where the answer is public.
// A response that comes with an error may be incomplete, and is not for the caller.
func (t *Tenant) Call(ctx context.Context, caller *Caller, m Method, req proto.Message) (proto.Message, error) {
	res, err := m.call(t, ctx, caller, req)
	if err != nil || caller == nil {
		return res, err
	}
	if err := t.recordLook(ctx, caller, req, res); err != nil {
		return res, err
	}
	return t.withNames(ctx, caller, res), nil
}
