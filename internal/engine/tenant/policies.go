package tenant

import (
	"context"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/load/render"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// ListPolicies lists every version of every policy, and the proposals.
func (t *Tenant) ListPolicies(ctx context.Context, caller *Caller, _ *preceptv1.ListPoliciesRequest) (*preceptv1.ListPoliciesResponse, error) {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	return t.loader.Policies(ctx, caller)
}

// DiffPolicy compares two versions of one policy, or a pack with what is loaded.
func (t *Tenant) DiffPolicy(ctx context.Context, _ *Caller, req *preceptv1.DiffPolicyRequest) (*preceptv1.DiffPolicyResponse, error) {
	switch err := t.ledger.CatchUp(ctx); {
	case err != nil:
		return nil, err
	case (req.GetPolicy() == "") == (len(req.GetFiles()) == 0), req.GetPolicy() == "" && max(req.GetFrom(), req.GetTo()) > 0:
		return nil, input.Errorf("give a policy, with or without from and to, or else a pack's files")
	case req.GetPolicy() != "":
		return render.DiffVersions(t.graph.Head().Definitions().Policies(), req)
	}
	files, release, err := t.readFiles(ctx, req.GetFiles()...)
	defer release()
	if err != nil {
		return nil, err
	}
	pack, err := ingest.ParsePack(files)
	if err != nil {
		return nil, err
	}
	return t.loader.Difference(ctx, pack, req.GetFolder())
}

// SetPolicyApproval says whether a second person must approve a change before it governs. Turning that off needs one too.
func (t *Tenant) SetPolicyApproval(ctx context.Context, caller *Caller, req *preceptv1.SetPolicyApprovalRequest) (*preceptv1.SetPolicyApprovalResponse, error) {
	revision, proposalID, err := t.loader.RequireApproval(ctx, caller, req.GetRequired())
	if err != nil {
		return nil, err
	}
	res := &preceptv1.SetPolicyApprovalResponse{Revision: revision, ProposalId: proposalID}
	if (req.GetRequired() || proposalID != "") && t.writer.Access.CountApprovers(t.ledger.Now()) < 2 {
		res.Warning = "no second author or admin has a grant, and making one needs approval too; " +
			"to add one, start the server once with --approval-off"
	}
	return res, nil
}

// EndApproval turns approval off with no second person. It is for whoever starts the process, and the log says so.
func (t *Tenant) EndApproval(ctx context.Context) error { return t.loader.EndApproval(ctx) }

// AnswerProposal approves or rejects a proposal.
func (t *Tenant) AnswerProposal(ctx context.Context, caller *Caller, req *preceptv1.AnswerProposalRequest) (*preceptv1.AnswerProposalResponse, error) {
	if req.GetApprove() == req.GetReject() {
		return nil, input.Errorf("set one of approve and reject")
	} else if err := checkNote("note", req.GetNote()); err != nil {
		return nil, err
	}
	if revision, _ := record.RevisionOf(req.GetProposalId()); t.writer.Access.BeforeRestore(revision) {
		if err := t.writer.Access.CheckRestored(caller); err != nil {
			return nil, err
		}
	}
	p, err := t.loader.Answer(ctx, caller, req.GetProposalId(), req.GetApprove(), req.GetNote())
	return &preceptv1.AnswerProposalResponse{Proposal: p}, err
}
