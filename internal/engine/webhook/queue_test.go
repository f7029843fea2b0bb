package webhook

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"
)

// filled returns a closed queue of two places that was offered some events, and its log.
func filled(ids ...string) (*queue, *strings.Builder) {
	log := &strings.Builder{}
	q := &queue{events: make(chan event, 2), log: slog.New(slog.NewTextHandler(log, nil))}
	for _, id := range ids {
		q.add(event{ID: id})
	}
	close(q.events)
	return q, log
}

func TestEveryDropIsLogged(t *testing.T) {
	q, log := filled("bad", "good", "third", "fourth")
	var tries []string
	q.run(t.Context(), []time.Duration{0, 0}, func(ev event) error {
		tries = append(tries, ev.ID)
		if ev.ID == "bad" {
			return errors.New("refused")
		}
		return nil
	})
	if !slices.Equal(tries, []string{"bad", "bad", "bad", "good"}) {
		t.Errorf("tried %v", tries)
	}
	for _, want := range []string{"first=third", "event=bad error=refused", "count=2"} {
		if !strings.Contains(log.String(), want) || strings.Count(log.String(), "level=WARN") != 3 {
			t.Errorf("the log is not three warnings, one with %s:\n%s", want, log)
		}
	}
}

func TestAnAbandonedQueueStopsAtOnce(t *testing.T) {
	q, log := filled("first", "second")
	ctx, abandon := context.WithCancel(t.Context())
	tries := 0
	q.run(ctx, []time.Duration{time.Hour}, func(event) error {
		tries++
		abandon()
		return errors.New("refused")
	})
	if tries != 1 || !strings.Contains(log.String(), "count=2") {
		t.Errorf("%d tries, and the log is:\n%s", tries, log)
	}
}
