package main

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/load"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func loadCommand() *cobra.Command {
	req := &preceptv1.LoadFactsRequest{ProgressId: rand.Text()}
	cmd := &cobra.Command{
		Use:   "load PACK | FACTS.jsonl | FILE --map MAP",
		Short: "Load a pack, a file of facts or an export into a server, all or nothing",
		Long: `Load a pack's folder, a JSONL file of facts, or with a map any CSV, TSV, XLSX, JSON or JSONL file.
The file - is standard input.`,
		Example: "  precept load orders_export.csv --map shopify-orders --snapshot --dry-run",
		Args:    oneArgument("a pack's folder, a file or - for standard input"),
	}
	server, flags := remoteFlags(cmd), addMapFlags(cmd)
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "tell what would change, and change nothing")
	cmd.Flags().BoolVarP(&req.ConfirmSnapshot, "yes", "y", false, "do not ask before a snapshot ends more than a tenth of something")
	cmd.Flags().BoolVar(&req.AcceptNewKey, "accept-new-key", false, "load ids that were hashed with another key than the earlier ones")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		path := args[0]
		isPack := path != stdin && isFolder(path)
		if req.Mapping, err = flags.mapping(cmd); err != nil {
			return err
		}
		switch req.AsOf, err = flags.known(cmd); {
		case isPack && cmd.Flags().Changed("as-of"):
			return errors.New("--as-of dates one file of facts; in a pack, give the lines an as_of")
		case isPack && req.GetMapping() != nil:
			return errors.New("--map reads one file, and " + path + " is a folder; name a file in it")
		case isPack && req.GetDryRun():
			return errors.New("--dry-run takes one file; to try a pack, use precept lint or precept test")
		case err != nil:
			return err
		}
		return server.with(func(conn grpc.ClientConnInterface) error {
			if isPack {
				return loadPack(cmd, conn, path)
			}
			return loadFacts(cmd, newUploader(conn), path, req)
		})
	}
	return cmd
}

func loadPack(cmd *cobra.Command, conn grpc.ClientConnInterface, dir string) error {
	files, err := packFiles(dir)
	if err != nil {
		return err
	}
	u, req := newUploader(conn), &preceptv1.LoadPackRequest{Folder: folderOf(dir)}
	for _, f := range files {
		r, err := f.Open()
		if err != nil {
			return err
		}
		file, err := u.file(cmd.Context(), f.Name, r)
		if err = errors.Join(err, r.Close()); err != nil {
			return err
		}
		req.Files = append(req.Files, file)
	}
	report, err := preceptv1.NewPolicyServiceClient(conn).LoadPack(cmd.Context(), req)
	if err != nil {
		return err
	}
	return reportPack(cmd, dir, report)
}

func reportPack(cmd *cobra.Command, dir string, report *preceptv1.LoadPackResponse) error {
	return cmp.Or(show.Lines(cmd.ErrOrStderr(), show.Warnings(report)...), show.Lines(cmd.OutOrStdout(), show.Pack(dir, report)...))
}

func loadFacts(cmd *cobra.Command, u *uploader, path string, req *preceptv1.LoadFactsRequest) error {
	size, err := upload(cmd, u, path, req)
	if err != nil {
		return err
	}
	send := func() (*preceptv1.LoadFactsResponse, error) {
		defer watchLoad(cmd.Context(), cmd.ErrOrStderr(), u.graph, req.GetProgressId(), size)()
		return u.graph.LoadFacts(cmd.Context(), req)
	}
	res, err := send()
	if err != nil && path != stdin && isTerminal(cmd.InOrStdin()) {
		if warning, asks := strings.CutSuffix(err.Error(), "; "+load.ErrEndsMuch.Error()); asks {
			req.ConfirmSnapshot = confirm(cmd, warning)
			if !req.GetConfirmSnapshot() {
				return errors.New("nothing was loaded")
			}
			res, err = send()
		}
	}
	if err != nil {
		return err
	}
	report := res.GetLoad()
	return cmp.Or(show.Lines(cmd.ErrOrStderr(), show.Notes(report.GetNotes())...), show.Lines(cmd.OutOrStdout(), show.Report(report)...))
}

// upload puts a file in a request, and returns its size.
func upload(cmd *cobra.Command, u *uploader, path string, req *preceptv1.LoadFactsRequest) (size int64, err error) {
	name, f, err := openFile(cmd, path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	var r io.Reader = f
	if req.GetMapping() == nil {
		if r, err = expectJSONL(name, f); err != nil {
			return 0, err
		}
	}
	size = -1
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		size = info.Size()
	}
	bar := newBar(cmd.ErrOrStderr(), "sending", size)
	req.File, err = u.file(cmd.Context(), name, io.TeeReader(r, ignoringErrors{bar}))
	size, _ = bar.State().CurrentNum, bar.Finish()
	return size, err
}

// confirm asks a person whether to go on. Anything but a yes is a no.
func confirm(cmd *cobra.Command, warning string) bool {
	if show.Lines(cmd.ErrOrStderr(), warning) != nil {
		return false
	}
	cmd.PrintErr("Is this the full export? [y/N] ")
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
