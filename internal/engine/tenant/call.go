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
	if t.beginsPersonalBackup(req, res) { // the backup is to hold its own look, or it would fail against a checkpoint taken straight after it
		if err := t.recordBackup(ctx, caller); err != nil {
			return res, err
		} else if res, err = m.call(t, ctx, caller, req); err != nil {
			return res, err
		}
	}
	if err := t.recordLook(ctx, caller, req, res); err != nil {
		return res, err
	}
	return t.withNames(ctx, caller, res), nil
}
