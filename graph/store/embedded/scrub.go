package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// A folder is where a database keeps its files.
type folder struct {
	*disk
	dir string

	scrubbing sync.Mutex
	noReuse   atomic.Bool
}

// ReuseForWrite is how Pebble recycles a write-ahead log, whose old content stays until it is overwritten.
func (f *folder) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if !f.noReuse.Load() {
		return f.disk.ReuseForWrite(old, name, category)
	} else if err := f.Remove(old); err != nil {
		return nil, err
	}
	return f.Create(name, category)
}

// Scrub rewrites the tenant's tables, and then waits until each file that could hold a purged record or its key is gone.
func (t *tenant) Scrub(ctx context.Context) error {
	return asUnavailable(t.folder.run(func() error { return t.scrub(ctx) }))
}

func (t *tenant) scrub(ctx context.Context) error {
	t.folder.scrubbing.Lock()
	defer t.folder.scrubbing.Unlock()
	t.folder.noReuse.Store(true)
	defer t.folder.noReuse.Store(false)

	// A table of nothing but deletions could be moved down as it is, keys and all. One that spans the tenant makes each merge.
	err := errors.Join(t.db.Flush(), t.flush("", afterAllSpaces))
	if err == nil {
		err = compact(ctx, t.db, []byte(t.prefix), []byte(t.prefix+afterAllSpaces))
	}
	var old []string
	if err == nil {
		old, err = t.folder.List(t.folder.dir)
	}
	for err == nil {
		if old, err = t.staleFiles(old); err != nil || len(old) == 0 {
			break
		}
		// Only a flush replaces a log, and only enough of them a manifest. A table goes once no reader has it open.
		if slices.ContainsFunc(old, func(name string) bool { return !isTable(name) }) {
			err = cmp.Or(ctx.Err(), t.flush(""))
			continue
		}
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return err
}

// flush writes a table that has some of the tenant's bounds.
func (t *tenant) flush(bounds ...string) (err error) {
	for _, bound := range bounds {
		err = errors.Join(err, t.db.Set([]byte(t.prefix+bound), nil, pebble.NoSync))
	}
	return errors.Join(err, t.db.Flush())
}

func isTable(name string) bool { return strings.HasSuffix(name, ".sst") }

// staleFiles returns those of some files that are still there, and are a log, a manifest, or a table that is no longer in use.
func (t *tenant) staleFiles(names []string) ([]string, error) {
	levels, err := t.db.SSTables()
	if err != nil {
		return nil, err
	}
	present, err := t.folder.List(t.folder.dir)
	waiting := map[string]bool{}
	for _, name := range present {
		waiting[name] = isTable(name) || strings.HasSuffix(name, ".log") || strings.HasPrefix(name, "MANIFEST-")
	}
	for _, table := range slices.Concat(levels...) {
		waiting[fmt.Sprintf("%s.sst", table.BackingSSTNum)] = false
	}
	return slices.DeleteFunc(names, func(name string) bool { return !waiting[name] }), err
}
