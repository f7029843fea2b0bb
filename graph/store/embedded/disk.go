package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const retryEvery = 50 * time.Millisecond

// A disk keeps failed writes from Pebble, which would panic, exit, or try again without rest.
//
// A write that finds no room waits for some. Any other that fails never returns: after a failed sync the system
// may have dropped what it had not written, and a second sync would report success. Only a restart shows what
// the files hold. Either way, Pebble may be showing a write that is not durable, so the disk refuses all work.
type disk struct {
	vfs.FS
	failed chan error // has the first failure that waiting cannot mend

	mu      sync.Mutex
	busy    int             // work, and writes that wait; trouble lasts until there is none
	trouble context.Context // done, with a cause, while work is refused
	raise   context.CancelCauseFunc
}

func newDisk(fs vfs.FS) *disk {
	d := &disk{FS: fs, failed: make(chan error, 1)}
	d.trouble, d.raise = context.WithCancelCause(context.Background())
	return d
}

// check returns the trouble that there is. If there is none, all the work that was given up on has ended.
func (d *disk) check() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return context.Cause(d.trouble)
}

// await runs work that writes. If trouble comes first it returns that, and the work may yet be done.
func (d *disk) await(work func() error) error {
	d.mu.Lock()
	trouble := d.trouble
	if trouble.Err() != nil {
		d.mu.Unlock()
		return context.Cause(trouble)
	}
	d.busy++
	d.mu.Unlock()

	done := make(chan error, 1)
	go func() {
		err := work()
		d.leave()
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-trouble.Done():
		return context.Cause(trouble)
	}
}

// refuse begins trouble, which lasts at least until leave is called.
func (d *disk) refuse(why error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.busy++
	d.raise(why)
}

func (d *disk) leave() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.busy--
	if d.busy == 0 && d.trouble.Err() != nil {
		slog.Info("the disk has room again")
		d.trouble, d.raise = context.WithCancelCause(context.Background())
	}
}

// fail refuses work for good.
func (d *disk) fail(why error) {
	d.refuse(why)
	select {
	case d.failed <- why:
	default:
	}
}

// insist returns once a write has succeeded.
func (d *disk) insist(write func() error) {
	err := write()
	if isFull(err) {
		d.refuse(fmt.Errorf("the disk is full (%w); make room on it", err))
		defer d.leave()
		slog.Error("the disk is full; every call is refused until it has room", "error", err)
		for ; isFull(err); err = write() {
			time.Sleep(retryEvery)
		}
	}
	d.must(err)
}

func isFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// must returns only if there was no error.
func (d *disk) must(err error) {
	if err != nil {
		d.fail(fmt.Errorf("the disk failed (%w); check it, and start again", err))
		select {}
	}
}

func (d *disk) file(open func() (vfs.File, error)) (vfs.File, error) {
	f := &file{disk: d}
	d.insist(func() (err error) {
		f.File, err = open()
		return err
	})
	return f, nil
}

// Create makes the name of a manifest or a marker durable at once. Pebble makes a manifest and the marker that names it, removes
// the old marker, and only then syncs the folder. A file system that kept only some of those steps would leave no way in.
func (d *disk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := d.file(func() (vfs.File, error) { return d.FS.Create(name, category) })
	if base := d.PathBase(name); strings.HasPrefix(base, "MANIFEST-") || strings.HasPrefix(base, "marker.") {
		dir, err := d.FS.OpenDir(d.PathDir(name))
		d.must(err)
		d.must(errors.Join(dir.Sync(), dir.Close()))
	}
	return f, err
}

func (d *disk) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return d.file(func() (vfs.File, error) { return d.FS.ReuseForWrite(old, name, category) })
}

// OpenDir opens a folder, which is done to sync it.
func (d *disk) OpenDir(name string) (vfs.File, error) {
	dir, err := d.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return &file{dir, d}, nil
}

func (d *disk) Rename(old, name string) error {
	d.insist(func() error { return d.FS.Rename(old, name) })
	return nil
}

func (d *disk) Unwrap() vfs.FS { return d.FS }

// A file is one that is written on a [disk].
type file struct {
	vfs.File
	disk *disk
}

func (f *file) Write(p []byte) (written int, _ error) {
	f.disk.insist(func() error {
		n, err := f.File.Write(p[written:])
		written += n
		return err
	})
	return written, nil
}

func (f *file) Sync() error {
	f.disk.must(f.File.Sync())
	return nil
}

func (f *file) SyncData() error {
	f.disk.must(f.File.SyncData())
	return nil
}

func (f *file) SyncTo(length int64) (bool, error) {
	whole, err := f.File.SyncTo(length)
	f.disk.must(err)
	return whole, nil
}

func (f *file) Close() error {
	f.disk.must(f.File.Close())
	return nil
}
