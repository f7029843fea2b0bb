// Package webhook notifies the addresses that an admin has set: of new reviews, of requests that hit
// a floor, and of bursts of denials. No decision waits for it. Writing a webhook's entry is left to package commit.
package webhook

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// The events.
const (
	reviewEvent  = "review"
	floorEvent   = "floor"
	denialsEvent = "denials"
)

const (
	defaultBurst  = 10
	maxBurst      = 10_000
	defaultWindow = time.Minute
	maxWebhooks   = 20
)

// Check checks a webhook, or its removal, against the existing ones, and fills in its defaults.
func Check(w *storedv1.Webhook, existing []*record.Entry) error {
	var names []string
	for _, e := range existing {
		names = append(names, e.GetWebhook().GetName())
	}
	known := slices.Contains(names, w.GetName())
	events := []string{reviewEvent, floorEvent, denialsEvent}
	switch {
	case w.GetUrl() == "" && !known:
		return input.Errorf("there is no webhook %s to remove%s", input.Quote(w.GetName()),
			cmp.Or(input.Hint(w.GetName(), names), "; to set one, give its url"))
	case w.GetUrl() == "":
		return nil
	case !known && len(names) >= maxWebhooks:
		return input.Errorf("there are already %d webhooks; remove one", maxWebhooks)
	case w.GetBurst() > maxBurst:
		return input.Errorf("burst: give at most %d", maxBurst)
	}
	for _, event := range w.GetEvents() {
		if !slices.Contains(events, event) {
			return input.Errorf("events: there is no event %s%s", input.Quote(event), input.Hint(event, events))
		}
	}
	if len(w.GetEvents()) == 0 {
		w.Events = events
	}
	w.Burst, w.BurstWindow = cmp.Or(w.GetBurst(), defaultBurst), cmp.Or(w.GetBurstWindow(), defaultWindow.Microseconds())
	return cmp.Or(access.CheckName(w.GetName()), access.CheckURL("url", w.GetUrl()))
}

// An event is the body of a delivery. It holds ids, and never a text that an agent wrote or a value that a rule read.
type event struct {
	ID         string    `json:"id"`
	Kind       string    `json:"event"`
	Tenant     string    `json:"tenant"`
	At         time.Time `json:"at"`
	DecisionID string    `json:"decision_id"`
	Verdict    string    `json:"verdict"`
	Agent      string    `json:"agent"`
	Task       string    `json:"task,omitzero"`
	Action     string    `json:"action,omitzero"`
	ReviewID   string    `json:"review_id,omitzero"`
	Redeems    string    `json:"redeems,omitzero"`
	Denials    uint32    `json:"denials,omitzero"`
	Window     float64   `json:"window_seconds,omitzero"`
}

func eventOf(kind, tenant string, e *record.Entry, w *storedv1.Webhook) event {
	d := e.GetDecision()
	ev := event{
		ID: kind + "-" + e.ID(), Kind: kind, Tenant: tenant, At: value.Instant(e.GetTime()).Time(), DecisionID: e.ID(),
		Verdict: strings.TrimPrefix(d.GetVerdict().String(), "VERDICT_"), Agent: d.GetCaller().GetAgent(), Task: d.GetCaller().GetTask(),
		Redeems: d.GetRedemption().GetId(),
	}
	if kind == denialsEvent { // a denied request's action may be any text, so it is left out
		ev.Denials, ev.Window = w.GetBurst(), (time.Duration(w.GetBurstWindow()) * time.Microsecond).Seconds()
	} else {
		ev.Action = d.GetRequest().GetAction()
	}
	if kind == reviewEvent {
		ev.ReviewID = e.ID()
	}
	return ev
}

func hitsFloor(d *storedv1.Decision) bool {
	return !d.GetRequest().GetDryRun() && slices.ContainsFunc(d.GetReasons(), (*storedv1.Reason).GetFloor)
}

func isDenial(d *storedv1.Decision) bool {
	return d.GetVerdict() == storedv1.Verdict_VERDICT_DENY && !d.GetRequest().GetDryRun()
}

// unclaimedStartTTL is how long, by the log's time, a burst's start is kept. One that another replica decided is never claimed.
const unclaimedStartTTL = 10 * time.Minute

// A burstDetector finds the denials that start a burst: size denials of one agent within window. It reads only the log,
// so replicas agree. A burst lasts while each further denial has enough others in the window before it.
// After that the count starts again. Times are in microseconds.
type burstDetector struct {
	size    int
	window  int64
	agents  map[string]*recentDenials
	starts  map[uint64]int64 // the time of each denial that started a burst, by revision
	pruneAt int
}

type recentDenials struct {
	times   []int64 // of one agent's last denials within the window, at most size of them
	inBurst bool
}

func newBurstDetector(size uint32, window int64) *burstDetector {
	return &burstDetector{size: int(size), window: window, agents: map[string]*recentDenials{}, starts: map[uint64]int64{}}
}

// add counts a denial. Denials must come in the log's order.
func (b *burstDetector) add(agent string, revision uint64, at int64) {
	b.prune(at)
	s := b.agents[agent]
	if s == nil || b.isOver(s, at) {
		s = &recentDenials{}
		b.agents[agent] = s
	}
	s.times = append(s.times, at)
	for len(s.times) > b.size || s.times[0] < at-b.window {
		s.times = s.times[1:]
	}
	switch enough := len(s.times) == b.size; {
	case enough && !s.inBurst:
		s.inBurst = true
		b.starts[revision] = at
	case !enough && s.inBurst:
		*s = recentDenials{times: []int64{at}}
	}
}

func (b *burstDetector) isOver(s *recentDenials, now int64) bool {
	return s.times[len(s.times)-1] < now-b.window
}

// prune forgets what can no longer matter. It runs each time that the maps have doubled.
func (b *burstDetector) prune(now int64) {
	if len(b.agents)+len(b.starts) < b.pruneAt {
		return
	}
	maps.DeleteFunc(b.agents, func(_ string, s *recentDenials) bool { return b.isOver(s, now) })
	maps.DeleteFunc(b.starts, func(_ uint64, at int64) bool { return at < now-unclaimedStartTTL.Microseconds() })
	b.pruneAt = 2*(len(b.agents)+len(b.starts)) + 64
}

// claim reports, once, whether the denial at a revision started a burst.
func (b *burstDetector) claim(revision uint64) bool {
	_, started := b.starts[revision]
	delete(b.starts, revision)
	return started
}
