package tenant

import (
	"cmp"
	"context"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/load/render"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// DescribeSchema gives the names that a policy may use.
func (t *Tenant) DescribeSchema(ctx context.Context, _ *Caller, _ *preceptv1.DescribeSchemaRequest) (*preceptv1.DescribeSchemaResponse, error) {
	s, err := t.Schema(ctx)
	if err != nil {
		return nil, err
	}
	return render.Names(s), nil
}

// CheckDraft finds the mistakes in some policy files.
func (t *Tenant) CheckDraft(ctx context.Context, _ *Caller, req *preceptv1.CheckDraftRequest) (*preceptv1.CheckDraftResponse, error) {
	files, release, err := t.readFiles(ctx, req.GetFiles()...)
	defer release()
	if err = cmp.Or(err, t.ledger.CatchUp(ctx)); err != nil {
		return nil, err
	}
	_, warnings, err := t.loader.Draft(ctx, t.graph.Head(), files, nil)
	if err != nil && Code(err) != codes.InvalidArgument {
		return nil, err
	}
	return &preceptv1.CheckDraftResponse{Errors: eachMessage(err), Warnings: warnings}, nil
}

// eachMessage returns the message of each error that err joins. It may be nil.
func eachMessage(err error) (messages []string) {
	if joined, isJoined := err.(interface{ Unwrap() []error }); isJoined {
		for _, part := range joined.Unwrap() {
			messages = append(messages, eachMessage(part)...)
		}
	} else if err != nil {
		messages = []string{err.Error()}
	}
	return messages
}

// ProposeDraft proposes some policy files.
func (t *Tenant) ProposeDraft(ctx context.Context, caller *Caller, req *preceptv1.ProposeDraftRequest) (*preceptv1.ProposeDraftResponse, error) {
	files, release, err := t.readFiles(ctx, req.GetFiles()...)
	defer release()
	if err != nil {
		return nil, err
	}
	id, err := t.loader.ProposeDraft(ctx, caller, files)
	return &preceptv1.ProposeDraftResponse{ProposalId: id}, err
}
