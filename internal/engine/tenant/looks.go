package tenant

import (
	"context"

	"google.golang.org/protobuf/proto"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func (t *Tenant) recordLook(context.Context, *Caller, proto.Message, proto.Message) error { return nil }

// ListLooks returns a page of the calls that gave somebody personal values, newest first.
func (t *Tenant) ListLooks(context.Context, *Caller, *preceptv1.ListLooksRequest) (*preceptv1.ListLooksResponse, error) {
	return &preceptv1.ListLooksResponse{}, nil
}
