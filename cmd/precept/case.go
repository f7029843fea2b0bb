package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/cli/cases"
	"github.com/precept-graph/precept/internal/cli/editor"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func caseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "case ID --pack DIR",
		Short: "Save a recorded decision as a test case",
		Long: `Write cases/decision-ID.yaml, with the request, the facts that it read and the earlier decisions that it
counted. Personal values are replaced. The case is run first, and written only if it gives the recorded answer.`,
		Args: oneArgument("the decision's id"),
	}
	server, opts := remoteFlags(cmd), cases.SaveOptions{}
	dir := cmd.Flags().String("pack", ".", "the pack's `folder`")
	printed := cmd.Flags().Bool("print", false, "print the case, and write no file")
	cmd.Flags().StringVar(&opts.Name, "name", "", "the case's `name` (default: Decision ID)")
	cmd.Flags().BoolVar(&opts.KeepPersonal, "keep-personal", false, "keep personal values, which no erasure reaches once they are in the pack")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := refuseBlanks(cmd, args); err != nil {
			return err
		} else if _, ok := record.RevisionOf(args[0]); !ok || strings.ContainsAny(args[0], `/\`) {
			return fmt.Errorf("%s is not a decision's id, such as 41-9f3c2ab1", input.Quote(args[0]))
		}
		pack, err := packFolder(*dir)
		if err != nil {
			return err
		}
		opts.File = "cases/decision-" + args[0] + ".yaml"
		return server.with(func(conn grpc.ClientConnInterface) error {
			recorded, err := cases.Fetch(cmd.Context(), remoteLog{conn}, args[0])
			if err != nil {
				return err
			}
			saved, err := recorded.Save(cmd.Context(), pack, opts)
			if err != nil {
				return err
			} else if err := show.Lines(cmd.ErrOrStderr(), show.Notes(saved.Differences)...); err != nil {
				return err
			} else if *printed {
				return show.Lines(cmd.OutOrStdout(), show.Text(saved.Text)...)
			} else if isFolder(filepath.Join(*dir, editor.Folder)) {
				saved.Text = editor.Linked(opts.File, saved.Text)
			}
			if err := writeNew(*dir, map[string]string{opts.File: saved.Text}); err != nil {
				return err
			}
			return show.Lines(cmd.OutOrStdout(), fmt.Sprintf("wrote %s, which passes: %s, %s, %s replaced", filepath.Join(*dir, opts.File),
				show.Count(uint64(saved.Facts), "fact"), show.Count(uint64(saved.Earlier), "earlier decision"), show.Count(uint64(saved.Replaced), "personal value")))
		})
	}
	return cmd
}

// A remoteLog is a server's decisions.
type remoteLog struct{ conn grpc.ClientConnInterface }

func (l remoteLog) GetDecision(ctx context.Context, req *preceptv1.GetDecisionRequest) (*preceptv1.GetDecisionResponse, error) {
	return preceptv1.NewAuditServiceClient(l.conn).GetDecision(ctx, req)
}

func (l remoteLog) ListDecisions(ctx context.Context, req *preceptv1.ListDecisionsRequest) (*preceptv1.ListDecisionsResponse, error) {
	return preceptv1.NewAuditServiceClient(l.conn).ListDecisions(ctx, req)
}

func (l remoteLog) GetReview(ctx context.Context, req *preceptv1.GetReviewRequest) (*preceptv1.GetReviewResponse, error) {
	return preceptv1.NewReviewServiceClient(l.conn).GetReview(ctx, req)
}
