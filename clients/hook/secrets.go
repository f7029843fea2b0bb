package hook

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/clients/hook/internal/footprint"
	"github.com/precept-graph/precept/clients/hook/internal/mask"
	"github.com/precept-graph/precept/internal/base/input"
)

// connect prefers the tokens in the hook's folder to those of the environment, which the agent's shell inherits.
func (h Hook) connect() (*precept.Client, error) {
	config := h.Config
	config.Timeout = h.Timeout
	if err := errors.Join(h.readToken("token", &config.Token), h.readToken("executor-token", &config.ExecutorToken)); err != nil {
		return nil, err
	} else if config.Token == "" {
		return nil, fmt.Errorf("there is no agent's token; put one from `precept grant` in %s", filepath.Join(h.Dir, "token"))
	}
	return precept.New(config)
}

// ExecutorToken returns the executor's token in a hook's folder, or else the fallback.
func ExecutorToken(dir, fallback string) (string, error) {
	err := Hook{Dir: dir}.readToken("executor-token", &fallback)
	return fallback, err
}

// readToken leaves the token as it is where there is no such file.
func (h Hook) readToken(name string, token *string) error {
	name = filepath.Join(h.Dir, name)
	f, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	text, err := io.ReadAll(input.Decode(io.LimitReader(f, 64<<10), nil))
	if err = errors.Join(err, f.Close()); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	*token = strings.TrimSpace(string(text))
	if *token == "" {
		return fmt.Errorf("%s is empty; put a token from `precept grant` in it", name)
	}
	return nil
}

// keyedDigest hashes with a key that stays on this machine. With a plain hash,
// a reader of the log could test guesses at a masked password.
func (h Hook) keyedDigest(data []byte) (string, error) {
	if h.Relay != "" { // which adds its own key
		return digestWith(nil, data), nil
	}
	key, err := h.digestKey()
	if err != nil {
		return "", err
	}
	return digestWith(key, data), nil
}

func digestWith(key, data []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(data)
	return fmt.Sprintf("%x", mac.Sum(nil))
}

// digestKey makes the key on first use. If several hooks do so at once, they all get the first one's key.
func (h Hook) digestKey() ([]byte, error) {
	name := filepath.Join(h.Dir, "digest-key")
	if key, err := os.ReadFile(name); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := os.MkdirAll(h.Dir, 0o700); err != nil {
		return nil, err
	}
	temp, err := writeTempFile(h.Dir, rand.Text())
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(temp) }() // one that stays does no harm
	if err := os.Link(temp, name); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.ReadFile(name)
}

// MaskCommand writes a program and its arguments as one command line, with the secrets in it masked.
func MaskCommand(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = strings.ToValidUTF8(word, "\uFFFD")
		if !plainWord.MatchString(quoted[i]) {
			quoted[i] = "'" + strings.ReplaceAll(quoted[i], "'", `'\''`) + "'"
		}
	}
	dir, _ := os.Getwd() // without it, a value that names a file is masked too
	home, _ := os.UserHomeDir()
	return mask.Command(strings.Join(quoted, " "), footprint.Place{Dir: dir, Home: home})
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
