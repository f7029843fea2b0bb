package analyst

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/fileio"
	"github.com/precept-graph/precept/internal/cli/packdir"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// flipFlags are the flags that a backtest and a look-back share.
type flipFlags struct {
	selection *preceptv1.Selection
	limit     *uint32
	exitCode  *bool
}

func newFlipFlags(cmd *cobra.Command) flipFlags {
	f := flipFlags{selection: &preceptv1.Selection{}}
	flags := cmd.Flags()
	periodFlags(cmd, &f.selection.Since, &f.selection.Until)
	flags.StringVar(&f.selection.Action, "action", "", "only decisions on this `action`")
	flags.StringVar(&f.selection.Node, "node", "", "only decisions linked to this `node`, such as Customer/7")
	flags.BoolVar(&f.selection.DryRuns, "dry-runs", false, "take dry runs too")
	f.limit = flags.Uint32("limit", 1000, "list at most this `many` flips; the counts and amounts are of all")
	f.exitCode = flags.Bool("exit-code", false, "exit 2 if any verdict flips")
	return f
}

func (f flipFlags) status(r *preceptv1.FlipReport) error {
	if *f.exitCode && r.GetFlipped() > 0 {
		return command.ExitDeny
	}
	return nil
}

func backtestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backtest PACK | POLICY.yaml | --version POLICY@N | --proposal ID",
		Short: "List the recorded verdicts that a draft would have flipped",
		Long: "Decide the server's recorded requests again under a draft, as if it had been in force then, and list the verdicts that flip.\n" +
			"Each is judged against the history as it really was. Nothing is loaded.",
		Args: command.Arguments(0, 1, "at most one argument, a pack's folder or a policy file"),
	}
	f := newFlipFlags(cmd)
	req := &preceptv1.BacktestRequest{Selection: f.selection}
	cmd.Flags().StringSliceVar(&req.Versions, "version", nil, "test a loaded `version`, such as refunds.standard@2")
	cmd.Flags().StringVar(&req.ProposalId, "proposal", "", "test the proposal with this `id`")
	cmd.Flags().BoolVar(&req.KeepDates, "keep-dates", false, "let each version govern only between its own dates, and not at all times")
	return remote.Call[*preceptv1.BacktestResponse]{
		Send: func(ctx context.Context, client remote.Client, args []string) (first *preceptv1.BacktestResponse, err error) {
			if draftsNamed := len(args) + min(len(req.GetVersions()), 1) + min(len(req.GetProposalId()), 1); draftsNamed != 1 {
				return nil, errors.New("give one of a pack, --version and --proposal; see precept backtest --help")
			}
			if len(args) > 0 {
				req.Folder = packdir.Identity(args[0])
				if req.Files, err = draftFiles(args[0]); err != nil {
					return nil, err
				}
			}
			report, err := fetchPages(*f.limit, (*preceptv1.FlipReport).GetFlips, func(size uint32, token string) (*preceptv1.FlipReport, error) {
				req.PageSize, req.PageToken = size, token
				res, err := client.Backtest(ctx, req)
				if token == "" {
					first = res
				}
				return res.GetReport(), err
			})
			if err != nil {
				return nil, err
			}
			first.Report = report
			return first, show.Lines(cmd.ErrOrStderr(), show.Warnings(first)...)
		},
		Format: show.Backtest,
		Status: func(res *preceptv1.BacktestResponse) error { return f.status(res.GetReport()) },
	}.Command(cmd)
}

// draftFiles returns one policy file, or a pack's schema and policies.
func draftFiles(path string) (draft []*preceptv1.File, err error) {
	var files []ingest.File
	if ext := strings.ToLower(filepath.Ext(path)); !fileio.IsFolder(path) && (ext == ".yaml" || ext == ".yml") {
		files = []ingest.File{{Name: "policies/" + filepath.Base(path), Open: func() (io.ReadCloser, error) { return os.Open(path) }}}
	} else if files, err = packdir.Files(path); err != nil {
		return nil, err
	}
	for _, f := range files {
		if folder, _, _ := strings.Cut(strings.ToLower(f.Name), "/"); folder == "facts" || folder == "maps" {
			continue
		}
		r, err := f.Open()
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(io.LimitReader(r, remote.MaxInlineBytes+1))
		if len(data) > remote.MaxInlineBytes {
			err = fmt.Errorf("%s has more than %d bytes; split it", f.Name, remote.MaxInlineBytes)
		}
		if err = errors.Join(err, r.Close()); err != nil {
			return nil, err
		}
		draft = append(draft, &preceptv1.File{Name: f.Name, Data: data})
	}
	if len(draft) == 0 {
		return nil, fmt.Errorf("%s has no schema.yaml and no policies/; name a pack's folder", path)
	}
	return draft, nil
}

func lookBackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "look-back",
		Aliases: []string{"lookback"},
		Short:   "List the ALLOWs that would not have been, given what is now known about their time",
		Args:    cobra.NoArgs,
	}
	f := newFlipFlags(cmd)
	return remote.Call[*preceptv1.LookBackResponse]{
		Send: func(ctx context.Context, client remote.Client, _ []string) (*preceptv1.LookBackResponse, error) {
			report, err := fetchPages(*f.limit, (*preceptv1.FlipReport).GetFlips, func(size uint32, token string) (*preceptv1.FlipReport, error) {
				res, err := client.LookBack(ctx, &preceptv1.LookBackRequest{Selection: f.selection, PageSize: size, PageToken: token})
				return res.GetReport(), err
			})
			return &preceptv1.LookBackResponse{Report: report}, err
		},
		Format: show.LookBack,
		Status: func(res *preceptv1.LookBackResponse) error { return f.status(res.GetReport()) },
	}.Command(cmd)
}
