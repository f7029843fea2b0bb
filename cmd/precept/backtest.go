package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// flipFlags are what a backtest and a look-back share.
type flipFlags struct {
	selection *preceptv1.Selection
	limit     *uint32
	exitCode  *bool
}

func newFlipFlags(cmd *cobra.Command) flipFlags {
	f, flags := flipFlags{selection: &preceptv1.Selection{}}, cmd.Flags()
	periodFlags(cmd, &f.selection.Since, &f.selection.Until)
	flags.StringVar(&f.selection.Action, "action", "", "only decisions on this `action`")
	flags.StringVar(&f.selection.Node, "node", "", "only decisions linked to this `node`, such as Customer/7")
	flags.BoolVar(&f.selection.DryRuns, "dry-runs", false, "take dry runs too")
	f.limit = flags.Uint32("limit", 1000, "list at most this `many` flips; the counts and amounts are of all")
	f.exitCode = flags.Bool("exit-code", false, "exit 2 if any verdict flips")
	return f
}

// report joins a report's pages.
func (f flipFlags) report(get func(size uint32, token string) (*preceptv1.FlipReport, error)) (*preceptv1.FlipReport, error) {
	return pages(*f.limit, func(r *preceptv1.FlipReport) int { return len(r.GetFlips()) }, get)
}

func (f flipFlags) status(r *preceptv1.FlipReport) error {
	if *f.exitCode && r.GetFlipped() > 0 {
		return exitDeny
	}
	return nil
}

func backtestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backtest PACK | POLICY.yaml | --version POLICY@N | --proposal ID",
		Short: "List the recorded verdicts that a draft would have flipped",
		Long: "Decide the server's recorded requests again under a draft, as if it had been in force then, and list the verdicts that flip.\n" +
			"Each is judged against the history as it really was. Nothing is loaded.",
		Args: arguments(0, 1, "at most one argument, a pack's folder or a policy file"),
	}
	f := newFlipFlags(cmd)
	req := &preceptv1.BacktestRequest{Selection: f.selection}
	cmd.Flags().StringSliceVar(&req.Versions, "version", nil, "test a loaded `version`, such as refunds.standard@2")
	cmd.Flags().StringVar(&req.ProposalId, "proposal", "", "test the proposal with this `id`")
	cmd.Flags().BoolVar(&req.KeepDates, "keep-dates", false, "let each version govern only between its own dates, and not at all times")
	return call[*preceptv1.BacktestResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, args []string) (first *preceptv1.BacktestResponse, err error) {
			if len(args)+min(len(req.GetVersions()), 1)+min(len(req.GetProposalId()), 1) != 1 {
				return nil, errors.New("give one of a pack, --version and --proposal; see precept backtest --help")
			} else if len(args) > 0 {
				req.Folder = folderOf(args[0])
				if req.Files, err = draftFiles(cmd, args[0]); err != nil {
					return nil, err
				}
			}
			report, err := f.report(func(size uint32, token string) (*preceptv1.FlipReport, error) {
				req.PageSize, req.PageToken = size, token
				res, err := preceptv1.NewAnalysisServiceClient(conn).Backtest(ctx, req)
				if token == "" {
					first = res
				}
				return res.GetReport(), err
			})
			if err != nil {
				return nil, err
			}
			first.Report = report
			return first, show.Lines(cmd.ErrOrStderr(), show.Warnings(&preceptv1.LoadPackResponse{Warnings: first.GetWarnings()})...)
		},
		tell:   show.Backtest,
		status: func(res *preceptv1.BacktestResponse) error { return f.status(res.GetReport()) },
	}.command(cmd)
}

// draftFiles returns one policy file, or a pack's schema and policies.
func draftFiles(cmd *cobra.Command, path string) (draft []*preceptv1.File, err error) {
	add := func(name string, r io.ReadCloser, err error) error {
		if err != nil {
			return err
		}
		data, err := io.ReadAll(io.LimitReader(r, inlineBytes+1))
		draft = append(draft, &preceptv1.File{Name: name, Data: data})
		if len(data) > inlineBytes {
			err = fmt.Errorf("%s has more than %d bytes; split it", name, inlineBytes)
		}
		return errors.Join(err, r.Close())
	}
	if ext := strings.ToLower(filepath.Ext(path)); !isFolder(path) && (ext == ".yaml" || ext == ".yml") {
		_, r, err := openFile(cmd, path)
		err = add("policies/"+filepath.Base(path), r, err)
		return draft, err
	}
	files, err := packFiles(path)
	for i := 0; err == nil && i < len(files); i++ {
		if folder, _, _ := strings.Cut(strings.ToLower(files[i].Name), "/"); !slices.Contains([]string{"facts", "maps"}, folder) {
			r, openErr := files[i].Open()
			err = add(files[i].Name, r, openErr)
		}
	}
	if err == nil && len(draft) == 0 {
		err = fmt.Errorf("%s has no schema.yaml and no policies/; name a pack's folder", path)
	}
	return draft, err
}

func lookBackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "look-back",
		Aliases: []string{"lookback"},
		Short:   "List the ALLOWs that would not have been, given what is now known about their time",
		Args:    cobra.NoArgs,
	}
	f := newFlipFlags(cmd)
	return call[*preceptv1.LookBackResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, _ []string) (*preceptv1.LookBackResponse, error) {
			report, err := f.report(func(size uint32, token string) (*preceptv1.FlipReport, error) {
				res, err := preceptv1.NewAnalysisServiceClient(conn).LookBack(ctx, &preceptv1.LookBackRequest{Selection: f.selection, PageSize: size, PageToken: token})
				return res.GetReport(), err
			})
			return &preceptv1.LookBackResponse{Report: report}, err
		},
		tell:   show.LookBack,
		status: func(res *preceptv1.LookBackResponse) error { return f.status(res.GetReport()) },
	}.command(cmd)
}
