package load

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A load is abandoned well before it is swept, so that no sweep can race its commit.
const (
	maxLoadTime = 12 * time.Hour
	sweepAfter  = 24 * time.Hour
)

// newID returns the id of a load or an upload: the second it began, then random bytes.
func newID(now value.Instant) []byte {
	id := append(idPrefix(now), make([]byte, 7)...)
	rand.Read(id[len(id)-7:])
	return id
}

func idPrefix(t value.Instant) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(max(0, t.Time().Unix())))[3:]
}

// discard deletes loads that were never committed, and never will be.
func (l *Loader) discard(ctx context.Context, loads ...*stagedLoad) {
	for _, st := range loads {
		if st.spilled {
			leaveToSweep(l.purge(context.WithoutCancel(ctx), st.load.GetId()))
		}
	}
}

// clearStaging deletes the staging records of loads that were committed.
func (l *Loader) clearStaging(ctx context.Context, loads ...*stagedLoad) {
	for _, st := range loads {
		if st.spilled {
			leaveToSweep(l.Store.Purge(context.WithoutCancel(ctx), []string{stagingKey(st.load.GetId())}))
		}
	}
}

func leaveToSweep(err error) {
	if err != nil {
		slog.Warn("staged data stays until the next sweep", "error", err)
	}
}

func (l *Loader) purge(ctx context.Context, load []byte) error {
	err := logread.Each(l.Store.Scan(ctx, record.ChunkRange(load)), func(rec record.WithPersonal, chunk *storedv1.Chunk) error {
		keys := []string{rec.Key}
		for _, key := range chunk.GetKeys() {
			keys = append(keys, key, record.PersonalKey(key))
		}
		return l.Store.Purge(ctx, keys)
	})
	if err == nil {
		err = l.purgeRange(ctx, record.TouchedRange(load))
	}
	if err != nil {
		return err
	}
	return l.Store.Purge(ctx, []string{stagingKey(load)})
}

// purgeRange deletes the records in a range, a few at a time, since they may be large.
func (l *Loader) purgeRange(ctx context.Context, r store.Range) error {
	r.Limit = 8
	for {
		var keys []string
		for rec, err := range l.Store.Scan(ctx, r) {
			if err != nil {
				return err
			}
			keys = append(keys, rec.Key)
		}
		if len(keys) == 0 {
			return nil
		} else if err := l.Store.Purge(ctx, keys); err != nil {
			return err
		}
		r.From = keys[len(keys)-1]
	}
}

// Sweep deletes what is left of uploads and loads that began over a day ago, such as after a crash.
func (l *Loader) Sweep(ctx context.Context) error {
	old := hex.EncodeToString(idPrefix(l.Ledger.Now().Add(-sweepAfter)))
	oldOf := func(prefix string) store.Range { return store.Range{From: prefix, To: prefix + old} }
	marks, err := logread.Collect(l.Store.Scan(ctx, oldOf(record.StagingPrefix)))
	for i := 0; err == nil && i < len(marks); i++ {
		err = l.sweepStaged(ctx, marks[i].Key)
	}
	if err != nil {
		return err
	}
	return errors.Join(l.purgeRange(ctx, oldOf(record.UploadPrefix)), l.purgeRange(ctx, oldOf(record.TouchedPrefix)))
}

// sweepStaged deletes a load's staging record, and its facts too unless they were committed.
func (l *Loader) sweepStaged(ctx context.Context, key string) error {
	load, err := hex.DecodeString(strings.TrimPrefix(key, record.StagingPrefix))
	if err != nil {
		return err
	}
	if commits, err := l.Store.Get(ctx, []string{record.CommitKey(load)}); err != nil {
		return err
	} else if len(commits) == 0 {
		return l.purge(ctx, load)
	}
	return l.Store.Purge(ctx, []string{key})
}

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
		return io.NopCloser(&uploadReader{ctx: ctx, store: l.Store, ids: ids}), nil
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
	ids   []string
	rest  []byte
}

func (u *uploadReader) Read(into []byte) (int, error) {
	for ; len(u.rest) == 0; u.ids = u.ids[1:] {
		if len(u.ids) == 0 {
			return 0, io.EOF
		}
		recs, err := u.store.Get(u.ctx, []string{record.UploadPrefix + u.ids[0]})
		if err != nil {
			return 0, err
		} else if len(recs) == 0 {
			return 0, input.Errorf("there is no chunk %s; upload the file again", input.Quote(u.ids[0]))
		}
		u.rest = recs[0].Body
	}
	n := copy(into, u.rest)
	u.rest = u.rest[n:]
	return n, nil
}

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
		return &countingReader{ReadCloser: r, ctx: ctx, progress: p}, err
	}}
}

type countingReader struct {
	io.ReadCloser
	ctx      context.Context
	progress *Progress
	read     atomic.Uint64
}

func (c *countingReader) Read(into []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := c.ReadCloser.Read(into)
	c.read.Add(uint64(n))
	c.progress.read.Store(&c.read)
	return n, err
}
