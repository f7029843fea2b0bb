package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	startTimeout = 2 * time.Minute // npx may have to download the server first
	listTimeout  = 30 * time.Second
	listInterval = time.Minute // not every server says when its list has changed
	sessionWait  = 2 * time.Second
	firstPause   = 100 * time.Millisecond
	maxPause     = 15 * time.Second
)

// After either of these the call has surely not run.
var (
	errDown   = errors.New("its server is not answering. It may be worth trying again")
	errNoTool = errors.New("no server behind the gateway has such a tool")
)

// An upstream is one server, and the session with it.
type upstream struct {
	Upstream
	secrets secretHider
	owns    func(name string) bool // whether calls of a tool are routed to this upstream
	log     *slog.Logger

	stale   chan struct{}               // asks for the list to be read again
	session atomic.Pointer[session]     // nil while the server is down
	tools   atomic.Pointer[[]*mcp.Tool] // the last that it listed
	leftOut sync.Map                    // the names of the tools that were left out with a warning
}

// A session's calls end with it.
type session struct {
	*mcp.ClientSession
	alive context.Context
	end   context.CancelFunc
}

func (u *upstream) connect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	client := mcp.NewClient(identity(), &mcp.ClientOptions{
		Capabilities:           &mcp.ClientCapabilities{},                  // no roots, sampling or elicitation
		MultiRoundTrip:         &mcp.MultiRoundTripOptions{Disabled: true}, // it would send one allowed call several times
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { u.markStale() },
	})
	client.AddSendingMiddleware(exactLists)
	connected, err := u.handshake(ctx, client)
	if err != nil {
		return err
	}
	s := &session{ClientSession: connected}
	s.alive, s.end = context.WithCancel(context.Background())
	go func() {
		defer s.end()
		_ = s.Wait() // keepConnected logs that it has ended
	}()
	if err := u.readTools(ctx, s); err != nil {
		return errors.Join(err, s.Close())
	}
	u.session.Store(s)
	return nil
}

// handshake opens a session. With a command it tries the older protocol first, since some exit or hang on a method that they do not know.
func (u *upstream) handshake(ctx context.Context, client *mcp.Client) (*mcp.ClientSession, error) {
	if u.URL == "" {
		s, err := client.Connect(ctx, u.transport(), &mcp.ClientSessionOptions{ProtocolVersion: lastWithSessions})
		if _, refused := errors.AsType[*jsonrpc.Error](err); !refused {
			return s, err
		}
	}
	return client.Connect(ctx, u.transport(), nil)
}

func (u *upstream) disconnect() {
	if s := u.session.Swap(nil); s != nil {
		s.end()
		_ = s.Close() // a command that was told to end often ends badly
	}
}

func (u *upstream) markStale() {
	select {
	case u.stale <- struct{}{}:
	default:
	}
}

// keepConnected keeps the list current and the session open, until the context ends.
func (u *upstream) keepConnected(ctx context.Context, changed func()) {
	for pause := firstPause; ctx.Err() == nil; {
		var err error
		before := u.listed()
		if s := u.session.Load(); s != nil {
			select {
			case <-ctx.Done():
			case <-s.alive.Done():
				u.log.Warn("the session has ended; connecting again")
				u.disconnect()
			case <-u.stale:
				err = u.refreshTools(ctx, s)
			case <-time.After(listInterval):
				pause = firstPause
				err = u.refreshTools(ctx, s)
			}
		} else {
			select {
			case <-ctx.Done():
			case <-time.After(pause):
				pause = min(2*pause, maxPause)
				err = u.connect(ctx)
			}
		}
		if err != nil && ctx.Err() == nil {
			u.log.Warn("it did not list its tools", "error", u.secrets.Replace(err.Error()))
		} else if !reflect.DeepEqual(before, u.listed()) {
			changed()
		}
	}
}

// refreshTools keeps a session whose list is late or refused, since a call may be keeping the server busy.
func (u *upstream) refreshTools(ctx context.Context, s *session) error {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	err := u.readTools(ctx, s)
	if isDialError(err) {
		u.disconnect()
	}
	return err
}

// isDialError reports whether a request failed before any of it was sent.
func isDialError(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

// awaitSession gives a server that is starting again a moment to answer.
func (u *upstream) awaitSession(ctx context.Context) bool {
	for deadline := time.Now().Add(sessionWait); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(firstPause / 4) {
		if s := u.session.Load(); s != nil && s.alive.Err() == nil {
			return true
		}
	}
	return false
}

func (u *upstream) listed() []*mcp.Tool {
	if tools := u.tools.Load(); tools != nil {
		return *tools
	}
	return nil
}

// has reports whether the upstream lists a tool. u may be nil.
func (u *upstream) has(name string) bool {
	return u != nil && slices.ContainsFunc(u.listed(), func(t *mcp.Tool) bool { return t.Name == name })
}

// call sends a call once. Its errors are fit for the agent, and the rest goes to the log.
func (u *upstream) call(ctx context.Context, name string, args jsontext.Value, meta mcp.Meta) (*mcp.CallToolResult, error) {
	if !u.has(name) {
		return nil, errNoTool
	}
	s := u.session.Load()
	if s == nil || s.alive.Err() != nil {
		return nil, errDown
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.alive, cancel)()
	ctx, tap := withTap(ctx)
	_, err := s.CallTool(ctx, &mcp.CallToolParams{Name: strings.TrimPrefix(name, u.Prefix), Arguments: args, Meta: meta})
	switch reply := tap.reply(); {
	case reply != nil && reply.Error != nil:
		return nil, fmt.Errorf("%.1000s", u.secrets.Replace(reply.Error.Error()))
	case reply != nil:
		return readResult(u.secrets.hide(reply.Result))
	}
	u.log.Warn("a call got no answer", "tool", name, "error", u.secrets.Replace(fmt.Sprint(err)))
	u.markStale()
	// Later in an exchange, the same errors come of trying to resume the answer to a call that has arrived.
	status := tap.firstStatus()
	if status == 0 && isDialError(err) || status == http.StatusNotFound && errors.Is(err, mcp.ErrSessionMissing) {
		return nil, errDown
	}
	return nil, errors.New("its server did not answer")
}
