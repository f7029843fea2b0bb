// Package embedded keeps tenants' records in a Pebble database on one machine.
package embedded

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/precept-graph/precept/graph/store"
)

const formatKey = "\x00format"

// A DB holds any number of tenants. One process at a time may have it open.
type DB struct {
	pebble *pebble.DB
	folder *folder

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
	_, absent := os.Stat(dir)
	db, err := open(vfs.Default, dir, compress)
	if err == nil && absent != nil {
		if err = os.Chmod(dir, 0o700); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	return db, err
}

func open(fs vfs.FS, dir string, compress bool) (*DB, error) {
	db := &DB{folder: &folder{disk: newDisk(fs), dir: dir}, tenants: map[string]*tenant{}}
	if err := db.folder.await(func() error { return db.start(compress) }); err != nil {
		return nil, err
	}
	return db, nil
}

func (db *DB) start(compress bool) error {
	dir := db.folder.dir
	opts := &pebble.Options{
		FS:                 db.folder,
		EventListener:      &pebble.EventListener{DataCorruption: func(info pebble.DataCorruptionInfo) { db.folder.fail(damaged(info.Path, info.Details)) }},
		Logger:             logger{},
		FormatMajorVersion: pebble.FormatVirtualSSTables,
		CacheSize:          112 << 20, // the memtables are taken out of it; under cgo, malloc may hold thrice the rest
		MemTableSize:       32 << 20,
		// A large load writes keys all over. With Pebble's defaults, merging them again and again would cost more than the load.
		// The price is that a read goes through more tables, and so a miss in the graph's cache costs more.
		L0CompactionThreshold: 32,
		L0StopWritesThreshold: 96,
		LBaseMaxBytes:         1 << 30,
		// A manifest has the first and last keys of tables that are long gone. This replaces it whenever it has doubled.
		MaxManifestFileSize: 1,
	}
	if !compress {
		opts.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	}
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	p, err := pebble.Open(dir, opts)
	if errors.Is(err, syscall.EAGAIN) {
		return fmt.Errorf("%s is in use by another process; stop that one, or choose another folder", dir)
	} else if pebble.IsCorruptionError(err) {
		return damaged(dir, err)
	} else if err != nil {
		return fmt.Errorf("open %s: %w", dir, err)
	}
	if err := checkFormat(p, dir); err != nil {
		return errors.Join(err, p.Close())
	}
	db.pebble = p
	return nil
}

func damaged(path string, err error) error {
	return fmt.Errorf("%s is damaged (%w); restore a backup into a new folder", path, err)
}

func checkFormat(p *pebble.DB, dir string) error {
	found, err := readNumber(p, []byte(formatKey))
	if err != nil {
		return fmt.Errorf("read the format version of %s: %w", dir, err)
	}
	if found < store.Format {
		return p.Set([]byte(formatKey), strconv.AppendUint(nil, store.Format, 10), pebble.Sync)
	}
	return store.CheckFormat(dir, found)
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
		db.tenants[name] = &tenant{db: db.pebble, folder: db.folder, prefix: name + "\x00"}
	}
	return db.tenants[name]
}

// Failed gives the error after which the database refuses every write, and the process should end.
// A full disk is not one: writes are refused only until it has room.
func (db *DB) Failed() <-chan error { return db.folder.failed }

// Close closes the database. No store of it may be in use. On a disk that is full or has failed,
// it returns that error and leaves the folder as a crash would, locked until the process ends.
func (db *DB) Close() error { return db.folder.await(db.pebble.Close) }

// logger passes Pebble's errors on and drops its progress notes.
type logger struct{}

func (logger) Infof(string, ...any) {}

func (logger) Errorf(format string, args ...any) { slog.Error(fmt.Sprintf(format, args...)) }

func (logger) Fatalf(format string, args ...any) { pebble.DefaultLogger.Fatalf(format, args...) }
