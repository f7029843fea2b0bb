package author

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/precept-graph/precept/internal/cli/remote"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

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
