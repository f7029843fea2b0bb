package author

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/fileio"
	"github.com/precept-graph/precept/internal/cli/mapflags"
	"github.com/precept-graph/precept/internal/cli/packdir"
	"github.com/precept-graph/precept/internal/cli/remote"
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
		Args:    command.OneArgument("a pack's folder, a file or - for standard input"),
	}
	server := remote.Flags(cmd)
	flags := mapflags.Add(cmd)
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "tell what would change, and change nothing")
	cmd.Flags().BoolVarP(&req.ConfirmSnapshot, "yes", "y", false, "do not ask before a snapshot ends more than a tenth of something")
	cmd.Flags().BoolVar(&req.AcceptNewKey, "accept-new-key", false, "load ids that were hashed with another key than the earlier ones")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		path := args[0]
		isPack := path != fileio.Stdin && fileio.IsFolder(path)
		if req.Mapping, err = flags.Mapping(cmd); err != nil {
			return err
		}
		req.AsOf, err = flags.Time(cmd)
		switch {
		case isPack && cmd.Flags().Changed("as-of"):
			return errors.New("--as-of dates one file of facts; in a pack, give the lines an as_of")
		case isPack && req.GetMapping() != nil:
			return errors.New("--map reads one file, and " + path + " is a folder; name a file in it")
		case isPack && req.GetDryRun():
			return errors.New("--dry-run takes one file; to try a pack, use precept lint or precept test")
		case err != nil:
			return err
		}
		return server.Connect(func(client remote.Client) error {
			if isPack {
				return loadPack(cmd, client, path)
			}
			return loadFacts(cmd, client, path, req)
		})
	}
	return cmd
}

func loadPack(cmd *cobra.Command, client remote.Client, dir string) error {
	files, err := packdir.Files(dir)
	if err != nil {
		return err
	}
	u := &uploader{client: client}
	req := &preceptv1.LoadPackRequest{Folder: packdir.Identity(dir)}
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
	report, err := client.LoadPack(cmd.Context(), req)
	if err != nil {
		return err
	}
	return packdir.PrintReport(cmd, dir, report)
}

func loadFacts(cmd *cobra.Command, client remote.Client, path string, req *preceptv1.LoadFactsRequest) error {
	size, err := attachFile(cmd, &uploader{client: client}, path, req)
	if err != nil {
		return err
	}
	send := func() (*preceptv1.LoadFactsResponse, error) {
		stopWatching := watchLoad(cmd.Context(), cmd.ErrOrStderr(), client, req.GetProgressId(), size)
		defer stopWatching()
		return client.LoadFacts(cmd.Context(), req)
	}
	res, err := send()
	if err != nil && path != fileio.Stdin && isTerminal(cmd.InOrStdin()) {
		if warning, needsConfirming := strings.CutSuffix(err.Error(), "; "+load.ErrUnconfirmedSnapshot.Error()); needsConfirming {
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

// attachFile puts a file in a request, uploading it if it is large, and returns its size.
func attachFile(cmd *cobra.Command, u *uploader, path string, req *preceptv1.LoadFactsRequest) (size int64, err error) {
	name, f, err := fileio.Open(cmd, path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	var r io.Reader = f
	if req.GetMapping() == nil {
		if r, err = fileio.ExpectJSONL(name, f); err != nil {
			return 0, err
		}
	}
	size = -1
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		size = info.Size()
	}
	bar := newBar(cmd.ErrOrStderr(), "sending", size)
	req.File, err = u.file(cmd.Context(), name, io.TeeReader(r, ignoringErrors{bar}))
	size = bar.State().CurrentNum
	_ = bar.Finish()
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

const chunkBytes = 1 << 20

// An uploader prepares the files of one request.
type uploader struct {
	client  remote.Client
	inlined int // bytes that the request carries so far
}

// file returns a small file with its data inline. It uploads a large one, holding one chunk in memory at a time.
func (u *uploader) file(ctx context.Context, name string, r io.Reader) (*preceptv1.File, error) {
	file := &preceptv1.File{Name: name}
	for {
		chunk, err := io.ReadAll(io.LimitReader(r, chunkBytes))
		switch {
		case err != nil:
			return nil, fmt.Errorf("read %s: %w", name, err)
		case len(chunk) == 0:
			return file, nil
		case len(file.GetChunkIds()) == 0 && len(chunk) < min(chunkBytes, remote.MaxInlineBytes-u.inlined):
			file.Data = chunk
			u.inlined += len(chunk)
			return file, nil
		}
		res, err := u.client.UploadChunk(ctx, &preceptv1.UploadChunkRequest{Data: chunk})
		if err != nil {
			return nil, err
		}
		file.ChunkIds = append(file.ChunkIds, res.GetChunkId())
	}
}

const progressInterval = 200 * time.Millisecond

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// newBar returns a bar of bytes, which draws only on a terminal. size is -1 where it is not known.
// A bar fails only where the terminal does, which is no reason to stop a load.
func newBar(out io.Writer, title string, size int64) *progressbar.ProgressBar {
	if !isTerminal(out) {
		out = io.Discard
	}
	return progressbar.NewOptions64(size, progressbar.OptionSetWriter(out), progressbar.OptionSetDescription(title),
		progressbar.OptionShowBytes(true), progressbar.OptionSetWidth(24), progressbar.OptionThrottle(progressInterval/2),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
}

// ignoringErrors keeps a bar from failing a read, as it would when a file grows past its size.
type ignoringErrors struct{ bar io.Writer }

func (w ignoringErrors) Write(b []byte) (int, error) {
	_, _ = w.bar.Write(b)
	return len(b), nil
}

// watchLoad draws a load's progress on a terminal, until the function that it returns is called.
func watchLoad(ctx context.Context, out io.Writer, client remote.Client, id string, size int64) (stop func()) {
	if !isTerminal(out) {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		bar := newBar(out, "reading", size+1) // one more, so that the bar does not finish before the load
		for ticks := time.Tick(progressInterval); ; {
			select {
			case <-ctx.Done():
				_ = bar.Finish()
				return
			case <-ticks:
			}
			if p, err := client.GetLoadProgress(ctx, &preceptv1.GetLoadProgressRequest{ProgressId: id}); err == nil && p.GetPass() > 0 {
				bar.Describe(describeProgress(p))
				_ = bar.Set64(min(int64(p.GetBytesRead()), size))
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

func describeProgress(p *preceptv1.GetLoadProgressResponse) string {
	switch {
	case p.GetNodesCompared() > 0:
		return fmt.Sprintf("compared %d nodes", p.GetNodesCompared())
	case p.GetFacts() > 0:
		return fmt.Sprintf("staged %d facts", p.GetFacts())
	}
	return "reading"
}
