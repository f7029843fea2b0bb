package load

import (
	"context"
	"encoding/hex"
	"io"
	"slices"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
)

// maxUpload is the size in bytes of the largest piece of a file.
const maxUpload = 2 << 20

// Upload keeps a piece of a file in the store, where any replica finds it, and returns its id.
func (l *Loader) Upload(ctx context.Context, data []byte) (string, error) {
	if len(data) > maxUpload {
		return "", input.Errorf("the chunk has %d bytes; send at most %d at a time", len(data), maxUpload)
	}
	id := hex.EncodeToString(newID(l.Ledger.Now()))
	return id, l.Store.Stage(ctx, []store.Record{{Key: record.UploadPrefix + id, Label: record.LabelScratch, Body: data}})
}

// Uploaded returns the file that some pieces make up.
func (l *Loader) Uploaded(ctx context.Context, name string, ids []string) ingest.File {
	return ingest.File{Name: name, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(&uploadReader{ctx: ctx, store: l.Store, name: name, ids: ids}), nil
	}}
}

// Release deletes pieces that a load has used.
func (l *Loader) Release(ctx context.Context, ids []string) {
	for some := range slices.Chunk(ids, 8) {
		keys := make([]string, len(some))
		for i, id := range some {
			keys[i] = record.UploadPrefix + id
		}
		leaveToSweep(l.Store.Purge(context.WithoutCancel(ctx), keys))
	}
}

type uploadReader struct {
	ctx   context.Context
	store store.Store
	name  string
	ids   []string
	rest  []byte
}

func (p *uploadReader) Read(into []byte) (int, error) {
	for ; len(p.rest) == 0; p.ids = p.ids[1:] {
		if len(p.ids) == 0 {
			return 0, io.EOF
		}
		recs, err := p.store.Get(p.ctx, []string{record.UploadPrefix + p.ids[0]})
		if err != nil {
			return 0, err
		} else if len(recs) == 0 {
			return 0, input.Errorf("there is no chunk %s; upload the file again", input.Quote(p.ids[0]))
		}
		p.rest = recs[0].Body
	}
	n := copy(into, p.rest)
	p.rest = p.rest[n:]
	return n, nil
}
