// Package keyfile finds the secret keys that outlive a process and never enter the store.
// Each comes from an environment variable, or else from a file in the user's configuration folder.
package keyfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/ingest"
)

// The environment variables that hold the keys.
const (
	HashVariable       = "PRECEPT_HASH_KEY"
	CheckpointVariable = "PRECEPT_CHECKPOINT_KEY"
)

// MinLength is the length of the shortest key that is accepted.
const MinLength = 16

// Hash returns a function that reads the key for hashed ids.
func Hash(cmd *cobra.Command) ingest.HashKey {
	return source{HashVariable, "hash.key", "hashed ids", "keep a copy, since the same ids cannot be made without it"}.reader(cmd)
}

// Checkpoint returns a function that reads the secret behind checkpoints, first from the variable that is named.
func Checkpoint(cmd *cobra.Command, variable string) func() ([]byte, error) {
	const advice = "keep a copy, and set " + CheckpointVariable + " to it on every other replica"
	return source{variable, "checkpoint.key", "checkpoints", advice}.reader(cmd)
}

// A source says where a key is found, and what to tell the user when its file is made.
type source struct{ variable, file, purpose, advice string }

// reader returns a function that reads the key once. Without the variable, its first use makes the file.
func (s source) reader(cmd *cobra.Command) func() ([]byte, error) {
	return sync.OnceValues(func() ([]byte, error) {
		key, from := os.Getenv(s.variable), s.variable
		if key == "" {
			var err error
			if key, from, err = s.readFile(cmd); err != nil {
				return nil, fmt.Errorf("%w; set %s to a long random text", err, s.variable)
			}
		}
		if key = strings.TrimSpace(key); len(key) < MinLength {
			return nil, fmt.Errorf("the key in %s is shorter than %d characters, so it could be guessed; use a long random text", from, MinLength)
		}
		return []byte(key), nil
	})
}

func (s source) readFile(cmd *cobra.Command) (key, path string, err error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", "", err
	}
	path = filepath.Join(dir, "precept", s.file)
	if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err = createFile(path); err == nil {
			cmd.PrintErrf("made the key for %s, %s; %s\n", s.purpose, path, s.advice)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", "", err
	}
	text, err := os.ReadFile(path)
	return string(text), path, err
}

// createFile writes a new key and links the finished file into place, so that two processes that start together get one key.
func createFile(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".")
	if err != nil {
		return err
	}
	_, err = f.WriteString(rand.Text() + rand.Text() + "\n")
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Link(f.Name(), path)
	}
	return errors.Join(err, os.Remove(f.Name()))
}
