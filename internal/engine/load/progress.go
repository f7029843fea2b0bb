package load

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/precept-graph/precept/ingest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Progress is how far a load has come. It may be read while the load goes on.
type Progress struct {
	pass            atomic.Uint32
	read            atomic.Pointer[atomic.Uint64] // by the reader that last read
	facts, compared atomic.Uint64
}

// Report returns the progress so far.
func (p *Progress) Report() *preceptv1.GetLoadProgressResponse {
	report := &preceptv1.GetLoadProgressResponse{Pass: p.pass.Load(), Facts: p.facts.Load(), NodesCompared: p.compared.Load()}
	if read := p.read.Load(); read != nil {
		report.BytesRead = read.Load()
	}
	return report
}

// track returns a file whose reading is counted, and stops when ctx ends.
func (p *Progress) track(ctx context.Context, f ingest.File) ingest.File {
	return ingest.File{Name: f.Name, Open: func() (io.ReadCloser, error) {
		r, err := f.Open()
		p.pass.Add(1)
		return &watched{ReadCloser: r, ctx: ctx, progress: p}, err
	}}
}

type watched struct {
	io.ReadCloser
	ctx      context.Context
	progress *Progress
	read     atomic.Uint64
}

func (w *watched) Read(into []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.ReadCloser.Read(into)
	w.read.Add(uint64(n))
	w.progress.read.Store(&w.read)
	return n, err
}
