package hook

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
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

// Relay answers the hook inside a sandbox. Serve it at [SocketPath], with a client that has the session's credential.
//
// Anything inside can reach it. So it asks only about the hook's own actions, and gives back only a yes or the
// text of a refusal. The key for digests and the ids of open cases stay in its memory, out of the agent's reach.
func Relay(client *precept.Client) http.Handler {
	return &relay{client: client, key: []byte(rand.Text()), reviews: newMemoryNotes()}
}

type relay struct {
	client  *precept.Client
	key     []byte
	reviews *memoryNotes
}

func (r *relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	q, err := r.readQuestion(http.MaxBytesReader(w, req.Body, maxQuestionBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	clearance, err := q.ask(req.Context(), r.client, r.reviews.noteFor(q.Session, q.Action, string(q.Args)))
	if err == nil && !clearance.StartBy.IsZero() {
		err = &precept.Refusal{Action: q.Action, Cause: errRunsWithin}
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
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

// FindRelay returns [SocketPath] inside a sandbox, and otherwise "". A sandbox hides the
// hook's folder and Precept's variables, so a hook that has its token is outside, whatever listens at that path.
func FindRelay(dir string) string {
	if token, err := os.Stat(filepath.Join(dir, "token")); err == nil && token.Size() > 0 || os.Getenv("PRECEPT_TOKEN") != "" {
		return ""
	} else if socket, err := os.Stat(SocketPath); err != nil || socket.Mode().Type() != os.ModeSocket {
		return ""
	}
	return SocketPath
}

// A relayedRefusal is the text of a [precept.Refusal] that the relay got.
type relayedRefusal string

func (r relayedRefusal) Error() string { return string(r) }

// askRelay has a question asked from inside a sandbox. It returns nil only for an ALLOW.
func (h Hook) askRelay(ctx context.Context, q question) error {
	body, err := json.Marshal(q)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://relay/", bytes.NewReader(body))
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
	case res.StatusCode == http.StatusNoContent:
		return nil
	case res.StatusCode == http.StatusForbidden:
		return relayedRefusal(bytes.TrimSpace(text))
	}
	return fmt.Errorf("precept run answered %s: %s", res.Status, bytes.TrimSpace(text))
}
