package tenant

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/commit"
	"github.com/precept-graph/precept/internal/engine/load"
	"github.com/precept-graph/precept/internal/engine/load/render"
)

// Code returns the status code of an error from a tenant.
func Code(err error) codes.Code {
	_, isBadInput := errors.AsType[*input.Error](err)
	switch {
	case err == nil:
		return codes.OK
	case errors.Is(err, context.Canceled):
		return codes.Canceled
	case errors.Is(err, context.DeadlineExceeded):
		return codes.DeadlineExceeded
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, access.ErrProviderUnavailable):
		return codes.Unavailable
	case errors.Is(err, access.ErrRevoked), errors.Is(err, access.ErrAmbiguousToken):
		return codes.Unauthenticated
	case errors.Is(err, access.ErrForbidden):
		return codes.PermissionDenied
	case errors.Is(err, commit.ErrConflict):
		return codes.AlreadyExists
	case errors.Is(err, audit.ErrNotFound), errors.Is(err, load.ErrNoProposal), errors.Is(err, render.ErrNoVersion):
		return codes.NotFound
	case errors.Is(err, load.ErrConflict), errors.Is(err, commit.ErrKeptChanging):
		return codes.Aborted
	case errors.Is(err, commit.ErrState), errors.Is(err, load.ErrUnconfirmedSnapshot), errors.Is(err, load.ErrNewKey), errors.Is(err, load.ErrApproval):
		return codes.FailedPrecondition
	case isBadInput:
		return codes.InvalidArgument
	}
	return codes.Internal
}
