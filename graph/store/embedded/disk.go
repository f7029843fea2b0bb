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
// A write that finds the disk full waits until it has room. Any other that fails never returns: after a failed sync the system
// may have dropped what it had not written, and a second sync would report success. Only a restart shows what
// the files hold. Either way, Pebble may be showing a write that is not durable, so there is an outage: the disk refuses all work.
type disk struct {
	vfs.FS
	failed chan error // has the first failure that waiting cannot fix

	mu          sync.Mutex
	inProgress  int             // work, and writes that wait; an outage lasts until there is none
	outage      context.Context // done, with a cause, while work is refused
	startOutage context.CancelCauseFunc
}

func newDisk(fs vfs.FS) *disk {
	d := &disk{FS: fs, failed: make(chan error, 1)}
	d.outage, d.startOutage = context.WithCancelCause(context.Background())
	return d
}

// outageError returns the cause of an outage, or nil. If it is nil, all the work that was given up on has ended.
func (d *disk) outageError() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return context.Cause(d.outage)
}

// run runs work that writes. If an outage starts first it returns its cause, and the work may yet be done.
func (d *disk) run(work func() error) error {
	d.mu.Lock()
	outage := d.outage
	if outage.Err() != nil {
		d.mu.Unlock()
		return context.Cause(outage)
	}
	d.inProgress++
	d.mu.Unlock()

	done := make(chan error, 1)
	go func() {
		err := work()
		d.finishOne()
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-outage.Done():
		return context.Cause(outage)
	}
}

// enterOutage starts an outage, which lasts at least until finishOne is called.
func (d *disk) enterOutage(why error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.inProgress++
	d.startOutage(why)
}

func (d *disk) finishOne() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.inProgress--
	if d.inProgress == 0 && d.outage.Err() != nil {
		slog.Info("the disk has room again")
		d.outage, d.startOutage = context.WithCancelCause(context.Background())
	}
}

// failForGood refuses work for good.
func (d *disk) failForGood(why error) {
	d.enterOutage(why)
	select {
	case d.failed <- why:
	default:
	}
}

// retryWhileFull returns once a write has succeeded.
func (d *disk) retryWhileFull(write func() error) {
	err := write()
	if isFull(err) {
		d.enterOutage(fmt.Errorf("the disk is full (%w); make room on it", err))
		defer d.finishOne()
		slog.Error("the disk is full; every call is refused until it has room", "error", err)
		for ; isFull(err); err = write() {
			time.Sleep(retryEvery)
		}
	}
	d.haltOnError(err)
}

func isFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// haltOnError blocks for ever if there was an error.
func (d *disk) haltOnError(err error) {
	if err != nil {
		d.failForGood(fmt.Errorf("the disk failed (%w); check it, and start again", err))
		select {}
	}
}

func (d *disk) openFile(open func() (vfs.File, error)) (vfs.File, error) {
	f := &file{disk: d}
	d.retryWhileFull(func() (err error) {
		f.File, err = open()
		return err
	})
	return f, nil
}

// Create makes the name of a manifest or a marker durable at once. Pebble makes a manifest and the marker that names it, removes
// the old marker, and only then syncs the folder. A file system that kept only some of those steps would leave a database that cannot be opened.
func (d *disk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := d.openFile(func() (vfs.File, error) { return d.FS.Create(name, category) })
	if base := d.PathBase(name); strings.HasPrefix(base, "MANIFEST-") || strings.HasPrefix(base, "marker.") {
		dir, err := d.FS.OpenDir(d.PathDir(name))
		d.haltOnError(err)
		d.haltOnError(errors.Join(dir.Sync(), dir.Close()))
	}
	return f, err
}

func (d *disk) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return d.openFile(func() (vfs.File, error) { return d.FS.ReuseForWrite(old, name, category) })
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
	d.retryWhileFull(func() error { return d.FS.Rename(old, name) })
	return nil
}

func (d *disk) Unwrap() vfs.FS { return d.FS }

// A file is one that is written on a [disk].
type file struct {
	vfs.File
	disk *disk
}

func (f *file) Write(p []byte) (written int, _ error) {
	f.disk.retryWhileFull(func() error {
		n, err := f.File.Write(p[written:])
		written += n
		return err
	})
	return written, nil
}

func (f *file) Sync() error {
	f.disk.haltOnError(f.File.Sync())
	return nil
}

func (f *file) SyncData() error {
	f.disk.haltOnError(f.File.SyncData())
	return nil
}

func (f *file) SyncTo(length int64) (bool, error) {
	fullSync, err := f.File.SyncTo(length)
	f.disk.haltOnError(err)
	return fullSync, nil
}

func (f *file) Close() error {
	f.disk.haltOnError(f.File.Close())
	return nil
}
