package hook

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// keyedDigest uses a key that stays on this machine. With a plain hash, a reader of the log could test guesses at a masked password.
func (h Hook) keyedDigest(data []byte) (string, error) {
	key, err := h.digestKey()
	if err != nil {
		return "", err
	}
	mac := hmac.New(sha256.New, key)
	mac.Write(data)
	return fmt.Sprintf("%x", mac.Sum(nil)), nil
}

// digestKey makes the key at its first use. Of hooks that do so at once, all get the first one's.
func (h Hook) digestKey() ([]byte, error) {
	name := filepath.Join(h.Dir, "digest-key")
	if key, err := os.ReadFile(name); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	} else if err := os.MkdirAll(h.Dir, 0o700); err != nil {
		return nil, err
	}
	draft, err := writeDraft(h.Dir, rand.Text())
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(draft) }() // one that stays does no harm
	if err := os.Link(draft, name); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.ReadFile(name)
}
