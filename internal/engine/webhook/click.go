package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/commit"
	"github.com/precept-graph/precept/internal/engine/webhook/slackapp"
)

const (
	maxClicks = 256 // under way at once
	// acknowledgeWithin is how long Slack is kept waiting for a click to be recorded. It gives up after three seconds.
	acknowledgeWithin = 2 * time.Second
	clickTimeout      = time.Minute
	// clickMemory is how long a click is remembered. By then its case can no longer be approved.
	clickMemory = commit.OpenFor + 24*time.Hour
)

// ReceiveFromSlack takes a request to the app's interactivity URL. It returns once a click in it is recorded or refused, or else in time
// for Slack. Its error is about the request alone; why a click does not count is told to its user.
func (d *Dispatcher) ReceiveFromSlack(ctx context.Context, header http.Header, body []byte) error {
	if d.Slack == nil {
		return slackapp.ErrSignature
	}
	click, err := d.Slack.ReadClick(header, body)
	if click == nil {
		return err
	}
	taken, err := d.startClick(click)
	if err != nil {
		return err
	}
	select {
	case <-taken:
	case <-ctx.Done():
	case <-time.After(acknowledgeWithin):
	}
	return nil
}

func (d *Dispatcher) startClick(click *slackapp.Click) (<-chan struct{}, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.isRunning || len(d.clicks) == maxClicks {
		return nil, fmt.Errorf("%w: the server is busy or stopping; click again", store.ErrUnavailable)
	}
	taken := make(chan struct{})
	d.clicks[taken] = true
	d.running.Go(func() {
		defer d.endClick(taken)
		ctx, cancel := context.WithTimeout(d.ctx, clickTimeout)
		defer cancel()
		err := d.takeClick(ctx, click)
		close(taken)
		if err != nil {
			d.refuse(ctx, click, err)
		}
	})
	return taken, nil
}

func (d *Dispatcher) endClick(taken chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.clicks, taken)
}

// awaitClicks returns once the clicks that are under way have been recorded or refused.
func (d *Dispatcher) awaitClicks() {
	d.mu.Lock()
	underWay := maps.Clone(d.clicks)
	d.mu.Unlock()
	for taken := range underWay {
		<-taken
	}
}

// takeClick answers a case for a Slack user. The click is noted first, so that a copy of it does nothing, on any replica and after any withdrawal.
func (d *Dispatcher) takeClick(ctx context.Context, click *slackapp.Click) error {
	if err := d.writer.Ledger.CatchUp(ctx); err != nil {
		return err
	}
	review, _ := record.RevisionOf(click.CaseID)
	key := record.ClickKey(review, click.User, click.ID)
	isNew, err := d.writeOnce(ctx, store.Record{Key: key, Label: record.LabelScratch, Body: []byte(record.Order(uint64(d.now().Add(clickMemory))))})
	if err != nil || !isNew {
		return err
	} else if err := d.forgetOldClicks(ctx); err != nil {
		return err
	}
	reviewer, err := d.writer.Access.IdentityBySlackUser(click.User, d.now())
	if err != nil {
		return err
	}
	return d.Answer(ctx, reviewer, click.CaseID, click.Approves)
}

// forgetOldClicks deletes a few, from those of the oldest cases. Each click's body is the time until which it is kept.
func (d *Dispatcher) forgetOldClicks(ctx context.Context) error {
	oldest := store.Prefix(record.ClickPrefix)
	oldest.Limit = 16
	var keys []string
	for rec, err := range d.writer.Store.Scan(ctx, oldest) {
		if err != nil {
			return err
		} else if string(rec.Body) < record.Order(uint64(d.now())) {
			keys = append(keys, rec.Key)
		}
	}
	return d.writer.Store.Purge(ctx, keys)
}

// A Refusal is an error of [Options.Answer] that is for the reviewer to read.
type Refusal struct{ Reason error }

func (r Refusal) Error() string { return r.Reason.Error() }

// refuse tells a user, and nobody else, why their click did not count.
func (d *Dispatcher) refuse(ctx context.Context, click *slackapp.Click, why error) {
	log := slog.With("tenant", d.writer.Tenant, "slack_user", click.User)
	text := "Your answer does not count: " + why.Error() + "."
	if _, isRefusal := errors.AsType[Refusal](why); !isRefusal && !errors.Is(why, access.ErrForbidden) {
		log.Warn("a click in Slack could not be recorded", "error", why)
		text = "Precept may not have recorded your answer. Click again, or answer in the console."
	}
	if err := d.Slack.Tell(ctx, click, text); err != nil {
		log.Warn("a Slack user could not be told why their click does not count", "error", withoutAddress(err))
	}
}
