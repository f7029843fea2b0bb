// Package slacktest is a stand-in for Slack, written from its documentation of chat.postMessage, chat.update, chat.postEphemeral,
// Block Kit, rate limits and signed requests. It shares no code with the client under test, and refuses what those pages say Slack does.
package slacktest

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

// The app's secrets.
const (
	Token  = "xoxb-only-tests-use-this"
	Secret = "8f742231b10e8888abcd99yyyzzz85a5"
)

// A Slack is one workspace, in which the app is a member of some channels.
type Slack struct {
	URL string // of its Web API

	mu       sync.Mutex
	channels []string
	messages []*Message
	limited  int // the seconds of Retry-After; zero for no limit
	calls    int
	clicks   int
}

// A Message is one that the app has posted.
type Message struct {
	Channel, TS string
	OnlyFor     string            // the user, if it is ephemeral
	Plain       []string          // its texts that Slack shows as they are
	Markup      []string          // those in which Slack looks for mentions, links and formats
	Buttons     map[string]Button // by label
}

// A Button is what a click on it sends back.
type Button struct{ ActionID, Value string }

// Text returns all the message's text.
func (m Message) Text() string { return strings.Join(slices.Concat(m.Plain, m.Markup), "\n") }

// Start returns a workspace that lasts until the test ends.
func Start(t testing.TB, channels ...string) *Slack {
	s := &Slack{channels: channels}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL + "/api/"
	return s
}

// Invite makes the app a member of a channel.
func (s *Slack) Invite(channel string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.channels = append(s.channels, channel)
}

// Limit answers each call with 429 and a Retry-After, until it is called with zero. It returns the number of calls so far.
func (s *Slack) Limit(seconds int) (calls int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limited = seconds
	return s.calls
}

// Delete deletes a message, as an owner of the workspace can.
func (s *Slack) Delete(m Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.messages = slices.DeleteFunc(s.messages, func(other *Message) bool { return other.TS == m.TS })
}

// Messages returns those of a channel that everyone sees or, with a user, those that only they do.
func (s *Slack) Messages(channel, onlyFor string) (all []Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.messages {
		if m.Channel == channel && m.OnlyFor == onlyFor {
			all = append(all, *m)
		}
	}
	return all
}

func (s *Slack) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls++
	w.Header().Set("Content-Type", "application/json")
	if s.limited > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(s.limited))
		http.Error(w, `{"ok":false,"error":"ratelimited"}`, http.StatusTooManyRequests)
		return
	}
	m := &Message{Channel: r.PostFormValue("channel"), TS: fmt.Sprintf("1700000000.%06d", s.calls), Buttons: map[string]Button{}}
	answer := map[string]any{"ok": true, "channel": m.Channel, "ts": m.TS}
	if code := s.call(r, m); code != "" {
		answer = map[string]any{"ok": false, "error": code}
	}
	_ = json.MarshalWrite(w, answer) // it fails only when the client has gone
}

// call returns Slack's code of what is wrong, or "".
func (s *Slack) call(r *http.Request, m *Message) string {
	switch token := cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.PostFormValue("token")); {
	case token == "":
		return "not_authed"
	case token != Token:
		return "invalid_auth"
	case !slices.Contains(s.channels, m.Channel):
		return "not_in_channel"
	}
	if code := m.read(r.PostFormValue("text"), r.PostFormValue("blocks")); code != "" {
		return code
	}
	switch r.URL.Path {
	case "/api/chat.postMessage":
	case "/api/chat.postEphemeral":
		m.OnlyFor = r.PostFormValue("user")
		if m.OnlyFor == "" {
			return "user_not_in_channel"
		}
	case "/api/chat.update":
		m.TS = r.PostFormValue("ts")
		i := slices.IndexFunc(s.messages, func(old *Message) bool { return old.TS == m.TS && old.Channel == m.Channel && old.OnlyFor == "" })
		if i < 0 {
			return "message_not_found"
		}
		s.messages[i] = m
		return ""
	default:
		return "unknown_method"
	}
	s.messages = append(s.messages, m)
	return ""
}

// Click returns the body that Slack sends when a user presses a button.
func (s *Slack) Click(m Message, user, label string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clicks++
	type object = map[string]any
	payload, _ := json.Marshal(object{ // texts and booleans always marshal
		"type": "block_actions", "api_app_id": "A0123", "team": object{"id": "T0123", "domain": "example"}, "enterprise": nil,
		"user": object{"id": user, "username": "someone", "team_id": "T0123"}, "channel": object{"id": m.Channel, "name": "cases"},
		"container":  object{"type": "message", "message_ts": m.TS, "channel_id": m.Channel, "is_ephemeral": false},
		"message":    object{"type": "message", "ts": m.TS, "text": m.Markup[0]},
		"trigger_id": fmt.Sprint("12.34.", s.clicks), "response_url": s.URL + "not-to-be-called", "state": object{"values": object{}},
		"actions": []object{{
			"type": "button", "block_id": "x7Fq", "action_id": m.Buttons[label].ActionID, "value": m.Buttons[label].Value,
			"text": object{"type": "plain_text", "text": label, "emoji": false}, "action_ts": fmt.Sprintf("1700000001.%06d", s.clicks),
		}},
	})
	return []byte(url.Values{"payload": {string(payload)}}.Encode())
}

// Sign returns the headers with which Slack sends a body at a time.
func Sign(secret string, body []byte, at time.Time) http.Header {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(append([]byte("v0:"+timestamp+":"), body...))
	return http.Header{
		"Content-Type": {"application/x-www-form-urlencoded"}, "X-Slack-Request-Timestamp": {timestamp},
		"X-Slack-Signature": {"v0=" + hex.EncodeToString(mac.Sum(nil))},
	}
}
