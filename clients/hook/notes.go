package hook

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// noteLifetime is longer than a review can last. A note stays that long only if no hook follows, as when the user refuses the call.
const noteLifetime = 8 * 24 * time.Hour

// A note is what one run of the hook leaves for another, such as an id. It allows nothing by itself.
type note string

// noteFor returns the note that has a key.
func (h Hook) noteFor(key ...string) note {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", append(key, h.Config.Server)))
	return note(filepath.Join(h.notes(), fmt.Sprintf("%x", sum)))
}

func (h Hook) notes() string { return filepath.Join(h.Dir, "notes") }

// read returns "" where there is no note.
func (n note) read() (string, error) {
	id, err := os.ReadFile(string(n))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(id), err
}

func (n note) write(id string) error {
	temp, err := writeTempFile(filepath.Dir(string(n)), id)
	if err != nil {
		return err
	}
	return os.Rename(temp, string(n))
}

// writeTempFile returns the name of a new file with a text, which only its owner can read.
func writeTempFile(dir, text string) (string, error) {
	f, err := os.CreateTemp(dir, "new")
	if err != nil {
		return "", err
	}
	_, err = f.WriteString(text)
	return f.Name(), errors.Join(err, f.Close())
}

// remove ignores a failure, since the note then expires.
func (n note) remove() { _ = os.Remove(string(n)) }

// removeOldNotes makes the notes' folder, and removes the notes that have expired.
func (h Hook) removeOldNotes(now time.Time) error {
	if err := os.MkdirAll(h.notes(), 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(h.notes())
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > noteLifetime {
			note(filepath.Join(h.notes(), entry.Name())).remove()
		}
	}
	return err
}

// maxMemoryNotes bounds what a program inside a sandbox can make the relay keep.
const maxMemoryNotes = 10_000

// memoryNotes are the notes of one session in a sandbox.
type memoryNotes struct {
	mu  sync.Mutex
	ids map[[sha256.Size]byte]string
}

func newMemoryNotes() *memoryNotes { return &memoryNotes{ids: map[[sha256.Size]byte]string{}} }

type memoryNote struct {
	*memoryNotes
	key [sha256.Size]byte
}

func (m *memoryNotes) noteFor(key ...string) memoryNote {
	return memoryNote{m, sha256.Sum256(fmt.Appendf(nil, "%q", key))}
}

func (n memoryNote) read() (string, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.ids[n.key], nil
}

func (n memoryNote) write(id string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.ids) == maxMemoryNotes {
		clear(n.ids) // those calls are reviewed again, or have no outcome
	}
	n.ids[n.key] = id
	return nil
}

func (n memoryNote) remove() {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.ids, n.key)
}
