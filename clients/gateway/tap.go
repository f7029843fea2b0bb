package gateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxReplyBytes bounds what a server may send in answer to one request.
const maxReplyBytes = mcp.DefaultMaxLineLength

// A tap keeps the reply to one request as it was on the wire, since the SDK reads every number in it as a float.
type tap struct {
	mu       sync.Mutex
	response *jsonrpc.Response // from a command
	bodies   [][]byte          // from HTTP: the reply's, then those of its resumptions
	status   int
}

type tapKey struct{}

func withTap(ctx context.Context) (context.Context, *tap) {
	t := &tap{}
	return context.WithValue(ctx, tapKey{}, t), t
}

// firstStatus is zero unless an HTTP server began to answer.
func (t *tap) firstStatus() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.status
}

// reply returns nil if none came.
func (t *tap) reply() *jsonrpc.Response {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, body := range t.bodies {
		for _, text := range append(sseData(body), body) {
			message, _ := jsonrpc.DecodeMessage(text) // a body is either a message or events
			if response, ok := message.(*jsonrpc.Response); ok {
				return response
			}
		}
	}
	return t.response
}

// sseData returns the data of each server-sent event.
func sseData(stream []byte) [][]byte {
	all := [][]byte{nil}
	for line := range bytes.Lines(stream) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			all[len(all)-1] = append(all[len(all)-1], data...)
		} else if len(bytes.TrimSpace(line)) == 0 {
			all = append(all, nil)
		}
	}
	return all
}

// tapResponse copies a response's body into the tap of its request, if that has one.
func tapResponse(res *http.Response) {
	if t, ok := res.Request.Context().Value(tapKey{}).(*tap); ok {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.bodies = append(t.bodies, nil)
		t.status = cmp.Or(t.status, res.StatusCode)
		res.Body = tappedBody{res.Body, t, len(t.bodies) - 1}
	}
}

type tappedBody struct {
	io.ReadCloser
	tap   *tap
	index int
}

func (b tappedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.tap.mu.Lock()
	defer b.tap.mu.Unlock()
	b.tap.bodies[b.index] = append(b.tap.bodies[b.index], p[:n]...)
	if len(b.tap.bodies[b.index]) > maxReplyBytes {
		return 0, errors.New("the answer is larger than 16 MiB")
	}
	return n, err
}

// A tappedConnection gives each response to the tap of its request. It is only for commands: the SDK tells its
// HTTP connection about the session through a private method, which a wrapper would hide.
type tappedConnection struct {
	mcp.Connection
	waiting sync.Map // taps, by jsonrpc.ID
}

func (c *tappedConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	t, isTapped := ctx.Value(tapKey{}).(*tap)
	if req, ok := message.(*jsonrpc.Request); ok && isTapped && req.IsCall() {
		c.waiting.Store(req.ID, t)
		context.AfterFunc(ctx, func() { c.waiting.Delete(req.ID) })
	}
	return c.Connection.Write(ctx, message)
}

func (c *tappedConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	if response, ok := message.(*jsonrpc.Response); ok {
		if waiting, ok := c.waiting.LoadAndDelete(response.ID); ok {
			t := waiting.(*tap)
			t.mu.Lock()
			defer t.mu.Unlock()
			t.response = response
		}
	}
	return message, err
}
