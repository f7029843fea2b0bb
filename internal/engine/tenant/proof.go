package tenant

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/commit"
	"github.com/precept-graph/precept/internal/engine/erasure"
	"github.com/precept-graph/precept/internal/engine/evidence"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/ledger/checkpoint"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// headAndSigner returns the log's head, and its signer.
func (t *Tenant) headAndSigner(ctx context.Context) (head checkpoint.Checkpoint, _ *checkpoint.Signer, _ error) {
	tree, err := t.ledger.Tree(ctx)
	if err != nil {
		return head, nil, err
	} else if tree.Size() == 0 {
		return head, nil, fmt.Errorf("%w: the log is empty, so there is nothing to sign; load a pack first", commit.ErrState)
	}
	first, err := record.GetEntry(ctx, t.store, 1)
	if err != nil {
		return head, nil, err
	} else if first == nil {
		return head, nil, fmt.Errorf("%w: the log lacks its first entry; run precept verify", commit.ErrState)
	}
	secret, err := t.checkpointKey()
	if err != nil {
		return head, nil, fmt.Errorf("%w: the server has no key for checkpoints: %w", commit.ErrState, err)
	}
	head = checkpoint.Checkpoint{Origin: checkpoint.Origin(first.Hash), Size: tree.Size(), Root: tree.Root()}
	signer, err := checkpoint.NewSigner(secret, head.Origin)
	return head, signer, err
}

// GetCheckpoint signs the head of the log.
func (t *Tenant) GetCheckpoint(ctx context.Context, _ *Caller, req *preceptv1.GetCheckpointRequest) (*preceptv1.GetCheckpointResponse, error) {
	head, signer, err := t.headAndSigner(ctx)
	if err != nil {
		return nil, err
	}
	res := &preceptv1.GetCheckpointResponse{Signer: signer.Key}
	if earlier := req.GetEarlierSize(); earlier > 0 && earlier < head.Size {
		proof, err := ledger.ProveConsistency(ctx, t.store, head.Size, earlier)
		if err != nil {
			return nil, err
		}
		for _, hash := range proof {
			res.ConsistencyProof = append(res.ConsistencyProof, hash[:])
		}
	}
	res.Checkpoint, err = signer.Sign(head.Text())
	return res, err
}

// ExportDecision returns one decision as an evidence bundle.
func (t *Tenant) ExportDecision(ctx context.Context, caller *Caller, req *preceptv1.ExportDecisionRequest) (*preceptv1.ExportDecisionResponse, error) {
	return withDecision(ctx, t, caller, req.GetDecisionId(), func(ctx context.Context, e *record.Entry) (*preceptv1.ExportDecisionResponse, error) {
		head, signer, err := t.headAndSigner(ctx)
		if err != nil {
			return nil, err
		}
		exporter := evidence.Exporter{Store: budget.Metered(t.store), Head: head, Signer: signer, AnyTimes: t.offline}
		res, err := exporter.Export(ctx, e)
		if errors.Is(err, evidence.ErrTooLarge) {
			return nil, fmt.Errorf("%w: %w", commit.ErrState, evidence.ErrTooLarge)
		}
		return res, err
	})
}

// Erase removes a person's personal values and free text from facts, arguments, messages and notes.
func (t *Tenant) Erase(ctx context.Context, caller *Caller, req *preceptv1.EraseRequest) (*preceptv1.EraseResponse, error) {
	const maxNamed = 1000
	r := erasure.Request{Nodes: req.GetNodes(), Follow: req.GetFollow(), Reason: req.GetReason(), Shared: req.GetShared(), DryRun: req.GetDryRun()}
	if req.GetNode() != "" {
		r.Nodes = append([]string{req.GetNode()}, r.Nodes...)
	}
	switch ids := len(req.GetDecisionIds()) + len(req.GetChanges()); {
	case len(r.Nodes)+ids == 0:
		return nil, input.Errorf("node: name the person, as in Customer/7")
	case ids > maxNamed || len(r.Follow) > maxNamed:
		return nil, input.Errorf("give at most %d decisions and changes, and as many edges to follow", maxNamed)
	}
	if err := checkNote("reason", r.Reason); err != nil {
		return nil, err
	}
	for _, id := range req.GetDecisionIds() {
		e, err := t.findSummary(ctx, id)
		if err != nil {
			return nil, err
		}
		r.Decisions = append(r.Decisions, e.GetRevision())
	}
	for _, revision := range req.GetChanges() {
		e, err := record.GetSummary(ctx, t.store, min(revision, math.MaxInt64))
		if err != nil {
			return nil, err
		} else if e == nil || record.Note(e.Entry) == "" {
			return nil, input.Errorf("changes: revision %d is no change with a note or a reason; "+
				"name a decision by its whole id, and a node as in Customer/7", revision)
		}
		r.Decisions = append(r.Decisions, revision)
	}
	return t.eraser.Erase(ctx, caller, r)
}
