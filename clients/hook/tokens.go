package hook

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	precept "github.com/precept-graph/precept/clients/go"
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
	} else if *token = strings.TrimSpace(string(text)); *token == "" {
		return fmt.Errorf("%s is empty; put a token from `precept grant` in it", name)
	}
	return nil
}
