package hook

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// keptFor outlasts a review. A note stays that long where no hook came after, as when the user said no.
const keptFor = 8 * 24 * time.Hour

// A note is an id that one run of the hook leaves for another. It allows nothing by itself.
type note string

// noteOn returns the note that some texts name.
func (h Hook) noteOn(key ...string) note {
	return note(filepath.Join(h.notes(), digest(fmt.Appendf(nil, "%q", append(key, h.Config.Server)))))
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
	draft, err := writeDraft(filepath.Dir(string(n)), id)
	if err != nil {
		return err
	}
	return os.Rename(draft, string(n))
}

// writeDraft returns the name of a new file with a text, which only its owner can read.
func writeDraft(dir, text string) (string, error) {
	f, err := os.CreateTemp(dir, "new")
	if err != nil {
		return "", err
	}
	_, err = f.WriteString(text)
	return f.Name(), errors.Join(err, f.Close())
}

// remove leaves a note that it cannot remove to sweep.
func (n note) remove() { _ = os.Remove(string(n)) }

// sweep makes the notes' folder, and removes the old ones.
func (h Hook) sweep(now time.Time) error {
	if err := os.MkdirAll(h.notes(), 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(h.notes())
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > keptFor {
			note(filepath.Join(h.notes(), entry.Name())).remove()
		}
	}
	return err
}
