package gateway

import (
	"bufio"
	"context"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func (u *upstream) transport() mcp.Transport {
	if u.URL == "" {
		return command{u}
	}
	return &mcp.StreamableClientTransport{Endpoint: u.URL, HTTPClient: &http.Client{
		Transport:     headers(u.Headers),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // the headers would go along
	}}
}

// headers are all that an HTTP server gets beside the protocol's own. None comes from the agent.
type headers http.Header

func (h headers) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	maps.Copy(req.Header, h)
	res, err := http.DefaultTransport.RoundTrip(req)
	if err == nil {
		watch(res)
	}
	return res, err
}

// A command is a server that the gateway starts, and talks to on its standard input and output.
type command struct{ *upstream }

func (c command) Connect(ctx context.Context) (mcp.Connection, error) {
	said, stderr, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = stderr.Close() }() // the command has its own copy
	go c.relay(said)
	cmd := exec.Command(c.Command[0], c.Command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = c.Dir, append([]string{}, c.Env...), stderr // a nil Env would be the gateway's own
	conn, err := (&mcp.CommandTransport{Command: cmd, TerminateDuration: time.Second}).Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &tappedConnection{Connection: conn}, nil
}

// relay logs what a command writes to its standard error.
func (c command) relay(said io.ReadCloser) {
	defer func() { _ = said.Close() }()
	lines := bufio.NewScanner(said)
	for lines.Buffer(nil, mostBytes); lines.Scan(); {
		c.log.Info("stderr", "line", c.secrets.Replace(lines.Text()))
	}
	_, _ = io.Copy(io.Discard, said) // so that an endless line does not block the command
}
