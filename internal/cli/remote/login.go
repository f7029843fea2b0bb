package remote

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	precept "github.com/precept-graph/precept/clients/go"
)

// A Login is where precept login keeps the session for one server.
type Login struct {
	// Origin is the server's address with its scheme, so that a session made under TLS is never sent without.
	Origin string
}

type storedLogin struct {
	Server string `json:"server"`
	Token  string `json:"token"`
}

// LoginAt returns the login of the server in a configuration.
func LoginAt(config precept.Config) Login {
	if config.TLS != nil {
		return Login{"https://" + strings.ToLower(config.Server)}
	}
	return Login{"http://" + strings.ToLower(config.Server)}
}

// path ends in a name that seed/agent-floor takes for a secret's, wherever the configuration folder is.
func (l Login) path() (string, error) {
	dir, err := os.UserConfigDir()
	digest := sha256.Sum256([]byte(l.Origin))
	return filepath.Join(dir, "precept", "sessions", fmt.Sprintf("%x", digest[:8]), ".credentials.json"), err
}

// Read returns the session's token, or "" if there is none.
func (l Login) Read() (string, error) {
	path, err := l.path()
	if err != nil {
		return "", nil //nolint:nilerr // a user with no home has no login
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var stored storedLogin
	if json.Unmarshal(text, &stored) != nil || stored.Server != l.Origin {
		return "", fmt.Errorf("%s is not a session for %s; run `precept login`", path, l.Origin)
	}
	return stored.Token, nil
}

// Write stores a session's token in a file that only its owner can read.
func (l Login) Write(token string) error {
	path, err := l.path()
	if err != nil {
		return err
	}
	text, err := json.Marshal(storedLogin{l.Origin, token})
	if err = errors.Join(err, l.Remove(), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil { // an old file would keep its mode
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// Remove forgets the session.
func (l Login) Remove() error {
	path, err := l.path()
	if err != nil {
		return err
	}
	return os.RemoveAll(filepath.Dir(path))
}
