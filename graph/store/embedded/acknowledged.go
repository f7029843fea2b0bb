package embedded

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	ackFileName = "ACKNOWLEDGED"
	// ackFileSize is a count for each sequence, and a checksum. It fits in a sector, so a write of it is never torn.
	ackFileSize = 8*sequenceCount + crc32.Size
	syncEvery   = time.Second
)

// An ackFile is a file beside Pebble's that says how many writes are durable. Pebble takes damage in its newest
// write-ahead log, or at the end of its manifest, for a write that a crash cut short, and drops all that follows.
// Only a record outside those files can tell the two apart.
//
// It is written after a commit's sync and before the commit is acknowledged, and is itself synced only once a
// second. So it is exact after the process is killed, and after a loss of power it may be behind, but never ahead.
type ackFile struct {
	file    *file
	stop    chan struct{}
	syncing sync.WaitGroup

	mu      sync.Mutex
	durable writeCounts
	dirty   bool
}

// readAckFile returns zeros for a folder that has none, as one from before format 6.
func readAckFile(f *folder) (durable writeCounts, _ error) {
	path := f.PathJoin(f.dir, ackFileName)
	in, err := f.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return durable, nil
	} else if err != nil {
		return durable, err
	}
	data, err := io.ReadAll(in)
	if err = errors.Join(err, in.Close()); err != nil || len(data) == 0 {
		return durable, err
	}
	body := data[:min(len(data), 8*sequenceCount)]
	if len(data) < ackFileSize || binary.LittleEndian.Uint32(data[len(body):]) != crc32.ChecksumIEEE(body) {
		slog.Warn("the count of acknowledged writes is damaged, and is made anew; check the disk", "file", path)
		return durable, nil
	}
	for i := range durable {
		durable[i] = binary.LittleEndian.Uint64(body[8*i:])
	}
	return durable, nil
}

func openAckFile(f *folder, durable writeCounts) (*ackFile, error) {
	r := &ackFile{file: &file{disk: f.disk}, stop: make(chan struct{})}
	f.retryWhileFull(func() (err error) {
		r.file.File, err = f.OpenReadWrite(f.PathJoin(f.dir, ackFileName), vfs.WriteCategoryUnspecified)
		return err
	})
	r.record(durable)
	dir, err := f.OpenDir(f.dir)
	if err != nil {
		return nil, errors.Join(err, r.file.Close())
	}
	r.syncing.Go(r.keepSynced)
	return r, errors.Join(r.sync(), dir.Sync(), dir.Close())
}

// record records that some writes are durable.
func (r *ackFile) record(durable writeCounts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	data := make([]byte, 0, ackFileSize)
	for i, n := range durable {
		r.durable[i] = max(r.durable[i], n)
		data = binary.LittleEndian.AppendUint64(data, r.durable[i])
	}
	data = binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
	r.file.disk.retryWhileFull(func() error {
		_, err := r.file.WriteAt(data, 0)
		return err
	})
	r.dirty = true
}

func (r *ackFile) keepSynced() {
	for {
		select {
		case <-r.stop:
			return
		case <-time.After(syncEvery):
			r.file.disk.haltOnError(r.sync())
		}
	}
}

func (r *ackFile) sync() error {
	r.mu.Lock()
	dirty := r.dirty
	r.dirty = false
	r.mu.Unlock()
	if !dirty {
		return nil
	}
	return r.file.SyncData()
}

func (r *ackFile) close() error {
	close(r.stop)
	r.syncing.Wait()
	return errors.Join(r.sync(), r.file.Close())
}
