package gateway

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// endWait is how long a command has for each step of its end.
const endWait = time.Second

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
	life, terminate := context.WithCancel(context.WithoutCancel(ctx))
	cmd := exec.CommandContext(life, c.Command[0], c.Command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = c.Dir, append([]string{}, c.Env...), stderr // a nil Env would be the gateway's own
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, endWait
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		terminate()
		return nil, err
	}
	messages, filtered := io.Pipe()
	go func() { filtered.CloseWithError(c.filter(filtered, stdout)) }()
	conn, err := (&mcp.IOTransport{Reader: messages, Writer: commandInput{stdin, cmd, terminate}}).Connect(ctx)
	return &tappedConnection{Connection: conn}, err
}

// A commandInput ends its command when it is closed: if that is not enough, by SIGTERM, and then by force.
type commandInput struct {
	io.WriteCloser
	cmd       *exec.Cmd
	terminate context.CancelFunc
}

func (in commandInput) Close() error {
	defer in.terminate()
	defer time.AfterFunc(endWait, in.terminate).Stop()
	return errors.Join(in.WriteCloser.Close(), in.cmd.Wait())
}

// filter passes on the lines of a command's output that are messages, and logs the others. The SDK would end the session at one.
func (c command) filter(messages io.Writer, stdout io.Reader) error {
	lines := bufio.NewScanner(stdout)
	for lines.Buffer(nil, mostBytes); lines.Scan(); {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if isMessage(line) {
			if _, err := messages.Write(append(slices.Clip(line), '\n')); err != nil {
				return err
			}
		} else if len(line) > 0 {
			c.log.Info("stdout", "line", c.secrets.Replace(string(line)))
		}
	}
	return lines.Err()
}

// isMessage reports whether a line is JSON-RPC: one message, or a batch.
func isMessage(line []byte) bool {
	var batch []json.RawMessage
	if json.Unmarshal(line, &batch) != nil {
		batch = []json.RawMessage{line}
	}
	return json.Valid(line) && len(batch) > 0 && !slices.ContainsFunc(batch, func(text json.RawMessage) bool {
		_, err := jsonrpc.DecodeMessage(text)
		return err != nil
	})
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
