package hook

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	precept "github.com/precept-graph/precept/clients/go"
)

// SocketPath is where a hook inside a sandbox finds the [Relay].
const SocketPath = "/run/precept/hook.sock"

const maxQuestionBytes = 1 << 20

// A question is a tool call that Precept is to decide on.
type question struct {
	Action     string         `json:"action"`
	Args       jsontext.Value `json:"args"`
	Session    string         `json:"session"`
	CallID     string         `json:"call_id"`
	WaitMillis int64          `json:"wait_ms"`
}

// An ending is how a tool call has ended.
type ending struct {
	Session   string `json:"session"`
	CallID    string `json:"call_id"`
	Succeeded bool   `json:"succeeded"`
	Result    []byte `json:"result"`
}

// Relay answers the hook inside a sandbox. Serve it at [SocketPath], with a client that has the session's credential.
// With an executor's token in that client, it redeems permits and reports outcomes. writable are the host's paths that the sandbox can change.
//
// Anything inside can reach it. So it asks only about the hook's own actions, gives back only a yes or the text of a refusal,
// and reports only once on each call that it allowed. The key for digests and all ids stay in its memory, out of the agent's reach.
func Relay(client *precept.Client, writable ...string) http.Handler {
	r := &relay{client: client, key: []byte(rand.Text()), reviews: newMemoryNotes(), calls: newMemoryNotes()}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /{$}", r.answer)
	routes.HandleFunc("POST /ending", r.report)
	routes.HandleFunc("POST /writable", func(w http.ResponseWriter, _ *http.Request) { _ = json.MarshalWrite(w, writable) })
	return routes
}

type relay struct {
	client         *precept.Client
	key            []byte
	reviews, calls *memoryNotes
	reporting      sync.Mutex // a result may be large, so one is read at a time
}

func (r *relay) answer(w http.ResponseWriter, req *http.Request) {
	q, err := r.readQuestion(http.MaxBytesReader(w, req.Body, maxQuestionBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	err = q.clear(req.Context(), r.client, r.reviews.noteFor(q.Session, q.Action, string(q.Args)), r.calls.noteFor(q.Session, q.CallID))
	if err != nil {
		http.Error(w, wrapError(event{Tool: q.Action}, err).Error(), http.StatusForbidden)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func (r *relay) report(w http.ResponseWriter, req *http.Request) {
	r.reporting.Lock()
	defer r.reporting.Unlock()
	var e ending
	err := json.UnmarshalRead(http.MaxBytesReader(w, req.Body, 2*maxEventBytes), &e, json.RejectUnknownMembers(true))
	if err == nil {
		err = e.report(req.Context(), r.client, r.calls.noteFor(e.Session, e.CallID))
	}
	if err != nil {
		http.Error(w, fmt.Sprintf("%.500s", err.Error()), http.StatusBadRequest)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// readQuestion refuses what the hook would never ask, and puts a keyed digest in place of the plain one.
func (r *relay) readQuestion(body io.Reader) (q question, err error) {
	if err := json.UnmarshalRead(body, &q, json.RejectUnknownMembers(true)); err != nil {
		return q, fmt.Errorf("this is not a question of the hook's: %.200s", err.Error())
	}
	switch {
	case q.Session == "" || q.CallID == "" || q.WaitMillis < 0 || q.WaitMillis > time.Hour.Milliseconds():
		return q, errors.New("a question needs a session, a call's id, and a wait of at most 1h")
	case isMCP(q.Action):
		return q, nil
	case !slices.Contains([]string{shellAction, readAction, writeAction, fetchAction, otherAction}, q.Action):
		return q, fmt.Errorf("%.100q is not one of the hook's actions", q.Action)
	}
	var args arguments
	if err := json.Unmarshal(q.Args, &args, json.RejectUnknownMembers(true)); err != nil {
		return q, fmt.Errorf("these are not the hook's arguments: %.200s", err.Error())
	}
	args.Digest = digestWith(r.key, []byte(args.Digest))
	q.Args, err = json.Marshal(args)
	return q, err
}

// FindRelay returns [SocketPath] inside a sandbox, and otherwise "". Nothing that an agent can make has a say in that:
// not a token, which inside could lead to a server of its own, and not a socket of its own, which is an error.
func FindRelay() (string, error) { return findRelayAt(SocketPath) }

func findRelayAt(socket string) (string, error) {
	if _, err := os.Lstat(socket); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err := checkServedFromOutside(socket); err != nil {
		return "", fmt.Errorf("%s is not the socket of a precept run that this hook is inside: %w", socket, err)
	}
	return socket, nil
}

// A relayedRefusal is the text of a [precept.Refusal] that the relay got.
type relayedRefusal string

func (r relayedRefusal) Error() string { return string(r) }

// callRelay sends a request from inside a sandbox, and reads the answer into result unless that is nil. For a question, it returns nil only on an ALLOW.
func (h Hook) callRelay(ctx context.Context, path string, request, result any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://relay"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", h.Relay)
	}}
	res, err := transport.RoundTrip(req)
	if err != nil {
		return fmt.Errorf("precept run does not answer: %w", err)
	}
	defer func() { _ = res.Body.Close() }() // a failure to close does not change the answer
	text, err := io.ReadAll(io.LimitReader(res.Body, maxQuestionBytes))
	switch {
	case err != nil:
		return err
	case res.StatusCode == http.StatusOK && result != nil:
		return json.Unmarshal(text, result)
	case res.StatusCode == http.StatusNoContent && result == nil:
		return nil
	case res.StatusCode == http.StatusForbidden:
		return relayedRefusal(bytes.TrimSpace(text))
	}
	return fmt.Errorf("precept run answered %s: %s", res.Status, bytes.TrimSpace(text))
}
