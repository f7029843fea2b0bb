// Package webhook tells the addresses that an admin has set of new reviews, floor
// hits and bursts of denials. No decision waits for it.
package webhook

import (
	"cmp"
	"slices"
	"time"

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

// Check checks a webhook, or its removal, against those that are set, and fills in its defaults.
func Check(w *storedv1.Webhook, set []*record.Entry) error {
	var names []string
	for _, e := range set {
		names = append(names, e.GetWebhook().GetName())
	}
	known, events := slices.Contains(names, w.GetName()), []string{reviewEvent, floorEvent, denialsEvent}
	switch {
	case w.GetUrl() == "" && !known:
		return input.Errorf("there is no webhook %s to remove%s", input.Quote(w.GetName()), cmp.Or(input.Hint(w.GetName(), names), "; to set one, give its url"))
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
