package gateway

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// exitWait is how long a command has to exit once its input is closed, and again after SIGTERM.
const exitWait = time.Second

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
		tapResponse(res)
	}
	return res, err
}

// A command is a server that the gateway starts, and talks to on its standard input and output.
type command struct{ *upstream }

func (c command) Connect(ctx context.Context) (mcp.Connection, error) {
	stderrReader, stderr, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = stderr.Close() }() // the command has its own copy
	logged := make(chan struct{})
	go func() {
		defer close(logged)
		c.logStderr(stderrReader)
	}()
	runCtx, terminate := context.WithCancel(context.WithoutCancel(ctx))
	cmd := exec.CommandContext(runCtx, c.Command[0], c.Command[1:]...)
	cmd.Dir, cmd.Stderr = c.Dir, stderr
	cmd.Env = append([]string{}, c.Env...) // a nil Env would be the gateway's own
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = exitWait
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
	go func() { filtered.CloseWithError(c.filterMessages(filtered, stdout)) }()
	conn, err := (&mcp.IOTransport{Reader: messages, Writer: commandInput{stdin, cmd, terminate, logged}}).Connect(ctx)
	return &tappedConnection{Connection: conn}, err
}

// A commandInput ends its command when it is closed: if that is not enough, by SIGTERM, and then by force.
type commandInput struct {
	io.WriteCloser
	cmd       *exec.Cmd
	terminate context.CancelFunc
	logged    <-chan struct{} // closed once all of its stderr is in the log
}

func (in commandInput) Close() error {
	defer in.terminate()
	defer time.AfterFunc(exitWait, in.terminate).Stop()
	err := errors.Join(in.WriteCloser.Close(), in.cmd.Wait())
	select { // its last lines may say why it ended
	case <-in.logged:
	case <-time.After(exitWait): // a child of the command still has its stderr
	}
	return err
}

// filterMessages passes on the lines of a command's output that are messages. It logs the others, at which the SDK would end the session.
func (c command) filterMessages(messages io.Writer, stdout io.Reader) error {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, maxReplyBytes)
	for lines.Scan() {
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
	var batch []jsontext.Value
	if unmarshal(line, &batch) != nil {
		batch = []jsontext.Value{line}
	}
	return jsontext.Value(line).IsValid(likeSDK) && len(batch) > 0 && !slices.ContainsFunc(batch, func(text jsontext.Value) bool {
		_, err := jsonrpc.DecodeMessage(text)
		return err != nil
	})
}

// logStderr logs what a command writes to its standard error.
func (c command) logStderr(stderrReader io.ReadCloser) {
	defer func() { _ = stderrReader.Close() }()
	lines := bufio.NewScanner(stderrReader)
	lines.Buffer(nil, maxReplyBytes)
	for lines.Scan() {
		c.log.Info("stderr", "line", c.secrets.Replace(lines.Text()))
	}
	_, _ = io.Copy(io.Discard, stderrReader) // so that an endless line does not block the command
}
