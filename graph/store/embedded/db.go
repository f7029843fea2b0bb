// Package embedded keeps tenants' records in a Pebble database on one machine.
package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/precept-graph/precept/graph/store"
)

const formatKey = "\x00format"

// A DB holds any number of tenants. One process at a time may have it open.
type DB struct {
	pebble *pebble.DB
	folder *folder
	writer *writer // nil where it is only read
	merger *merger // likewise

	mu      sync.Mutex
	tenants map[string]*tenant
}

// Open opens the database in dir, and makes it if there is none.
func Open(dir string) (*DB, error) { return openPrivate(dir, true) }

// InMemory returns a database that is gone once it is closed.
func InMemory() (*DB, error) { return OpenFS(vfs.NewMem(), "memory") }

// OpenFS is [Open] on another file system.
func OpenFS(fs vfs.FS, dir string) (*DB, error) { return open(fs, dir, true) }

// OpenUncompressed is [Open] for a database whose new files can be searched for a text.
func OpenUncompressed(dir string) (*DB, error) { return openPrivate(dir, false) }

// openPrivate keeps other users out of a folder that it makes, since personal values are in the clear there.
func openPrivate(dir string, compress bool) (*DB, error) {
	_, statErr := os.Stat(dir)
	db, err := open(vfs.Default, dir, compress)
	if err == nil && statErr != nil {
		if err = os.Chmod(dir, 0o700); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	return db, err
}

// OpenDamaged opens what is left of a database that [Open] refuses. It changes nothing, and refuses every write.
func OpenDamaged(dir string) (*DB, error) {
	db := newDB(vfs.Default, dir)
	err := db.folder.run(func() (err error) {
		db.pebble, err = db.openPebble(readOnly)
		return err
	})
	if err != nil {
		return nil, err
	}
	return db, nil
}

func newDB(fs vfs.FS, dir string) *DB {
	return &DB{folder: &folder{disk: newDisk(fs), dir: dir}, tenants: map[string]*tenant{}}
}

func open(fs vfs.FS, dir string, compress bool) (*DB, error) {
	db := newDB(fs, dir)
	if err := db.folder.run(func() error { return db.start(compress) }); err != nil {
		return nil, err
	}
	return db, nil
}

func (db *DB) start(compress bool) error {
	if err := db.checkBeforeOpening(); err != nil {
		return err
	}
	flushed := make(chan struct{}, flushesPerMove)
	p, err := db.openPebble(func(opts *pebble.Options) {
		opts.EventListener.FlushEnd = func(pebble.FlushInfo) {
			select {
			case flushed <- struct{}{}:
			default:
			}
		}
		if !compress {
			opts.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
		}
	})
	if err != nil {
		return err
	}
	if err := checkFormat(p, db.folder.dir); err != nil {
		return errors.Join(err, p.Close())
	}
	var r *ackFile
	written, err := readWriteCounts(p) // opening has made them all durable
	if err == nil {
		err = markFormat(p)
	}
	if err == nil {
		r, err = openAckFile(db.folder, written)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("open %s: %w", db.folder.dir, err), p.Close())
	}
	db.pebble, db.writer, db.merger = p, newWriter(written, r), newMerger(p, db.folder, flushed)
	return nil
}

// checkBeforeOpening refuses a folder that has lost writes, or is of a later format. It only reads,
// since opening for writing deletes the files and the ends of logs that Pebble could not use.
func (db *DB) checkBeforeOpening() error {
	dir := db.folder.dir
	acknowledged, err := readAckFile(db.folder)
	if err != nil {
		return fmt.Errorf("open %s: %w", dir, err)
	}
	names, _ := db.folder.List(dir) // opening it reports any error
	if acknowledged == (writeCounts{}) && !slices.ContainsFunc(names, isTable) {
		return nil // it is new, or its first start was cut short
	}
	p, err := db.openPebble(readOnly)
	if err != nil {
		return err
	}
	if err := checkFormat(p, dir); err != nil {
		return errors.Join(err, p.Close())
	}
	written, err := readWriteCounts(p)
	if err = cmp.Or(err, written.checkIncludes(acknowledged), checkAllIsVisible(p)); err != nil {
		err = fmt.Errorf("%w, or what is left of this one with: precept restore %s --data NEW_FOLDER", damaged(dir, err), dir)
	}
	return errors.Join(err, p.Close())
}

func readOnly(opts *pebble.Options) { opts.ReadOnly = true }

func (db *DB) openPebble(adjust func(*pebble.Options)) (*pebble.DB, error) {
	dir := db.folder.dir
	opts := &pebble.Options{
		FS:                 db.folder,
		EventListener:      &pebble.EventListener{DataCorruption: func(info pebble.DataCorruptionInfo) { db.folder.failForGood(damaged(info.Path, info.Details)) }},
		Logger:             logger{},
		FormatMajorVersion: pebble.FormatVirtualSSTables,
		CacheSize:          112 << 20, // the memtables are taken out of it; under cgo, malloc may hold three times the rest
		MemTableSize:       32 << 20,
		// A large load writes keys all over. With Pebble's defaults, merging them again and again would cost more than the load.
		// The price is that a read goes through more tables, until the [merger] has run.
		L0CompactionThreshold: 32,
		L0StopWritesThreshold: 96,
		LBaseMaxBytes:         1 << 30,
		// A manifest has the first and last keys of tables that are long gone. This replaces it whenever it has doubled.
		MaxManifestFileSize: 1,
	}
	opts.TargetFileSizes[0] = 16 << 20 // about the entries of one flush
	opts.Experimental.SpanPolicyFunc = endOfKind
	adjust(opts)
	useFilters(opts)
	p, err := pebble.Open(dir, opts)
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil:
		return p, nil
	case errno == syscall.EAGAIN:
		return nil, fmt.Errorf("%s is in use by another process; stop that one, or choose another folder", dir)
	case pebble.IsCorruptionError(err), opts.ReadOnly && (!fromSystem || errno == syscall.ENOENT):
		return nil, damaged(dir, err)
	}
	return nil, fmt.Errorf("open %s: %w", dir, err)
}

func damaged(path string, err error) error {
	return fmt.Errorf("%s is damaged (%w); restore a backup into a new folder", path, err)
}

func checkFormat(p *pebble.DB, dir string) error {
	found, err := readNumber(p, []byte(formatKey))
	if err != nil {
		return fmt.Errorf("read the format version of %s: %w", dir, err)
	}
	return store.CheckFormat(dir, found)
}

func markFormat(p *pebble.DB) error {
	found, err := readNumber(p, []byte(formatKey))
	if err != nil || found >= store.Format {
		return err
	}
	return p.Set([]byte(formatKey), strconv.AppendUint(nil, store.Format, 10), pebble.Sync)
}

// readNumber returns zero for a key that is not there.
func readNumber(p *pebble.DB, key []byte) (uint64, error) {
	text, closer, err := p.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	n, err := strconv.ParseUint(string(text), 10, 64)
	return n, errors.Join(err, closer.Close())
}

// Tenant returns one tenant's store. The name may not be empty or hold a NUL.
func (db *DB) Tenant(name string) store.Store {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.tenants[name] == nil {
		db.tenants[name] = &tenant{db: db.pebble, folder: db.folder, writer: db.writer, merger: db.merger, prefix: name + "\x00"}
	}
	return db.tenants[name]
}

// Failed gives the error after which the database refuses every write, and the process should end.
// A full disk is not one: writes are refused only until it has room.
func (db *DB) Failed() <-chan error { return db.folder.failed }

// Close closes the database. No store of it may be in use. On a disk that is full or has failed,
// it returns that error and leaves the folder as a crash would, locked until the process ends.
func (db *DB) Close() error {
	db.merger.stop()
	return db.folder.run(func() error {
		if db.writer == nil {
			return db.pebble.Close()
		}
		// With all in tables, damage to the write-ahead log loses nothing, and the next start has none to read.
		return errors.Join(db.pebble.Flush(), db.writer.acks.close(), db.pebble.Close())
	})
}

// logger passes Pebble's errors on and drops its progress notes.
type logger struct{}

func (logger) Infof(string, ...any) {}

func (logger) Errorf(format string, args ...any) { slog.Error(fmt.Sprintf(format, args...)) }

func (logger) Fatalf(format string, args ...any) { pebble.DefaultLogger.Fatalf(format, args...) }
