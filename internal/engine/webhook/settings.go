package webhook

import (
	"cmp"
	"context"
	"iter"
	"regexp"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const (
	defaultBurst  = 10
	maxBurst      = 10_000
	defaultWindow = time.Minute
	maxWebhooks   = 20
	maxGroups     = 50
)

var channelPattern = regexp.MustCompile(`^[CG][A-Z0-9]{2,30}$`)

// Check checks a webhook, or its removal, against the existing ones, and fills in its defaults.
func (d *Dispatcher) Check(w *storedv1.Webhook) error {
	var names []string
	for _, e := range d.writer.Access.Webhooks() {
		names = append(names, e.GetWebhook().GetName())
	}
	known := slices.Contains(names, w.GetName())
	switch {
	case w.GetUrl() == "" && !known:
		return input.Errorf("there is no webhook %s to remove%s", input.Quote(w.GetName()),
			cmp.Or(input.Hint(w.GetName(), names), "; to set one, give its url"))
	case w.GetUrl() == "":
		return nil
	case !known && len(names) >= maxWebhooks:
		return input.Errorf("there are already %d webhooks; remove one", maxWebhooks)
	}
	w.FromLog = true
	if record.SlackChannelOf(w) != "" {
		return cmp.Or(access.CheckName(w.GetName()), d.checkChannel(w))
	}
	return cmp.Or(access.CheckName(w.GetName()), checkAddress(w))
}

func checkAddress(w *storedv1.Webhook) error {
	events := []string{reviewEvent, floorEvent, denialsEvent, answerEvent, policyEvent, staleEvent}
	for _, event := range w.GetEvents() {
		if !slices.Contains(events, event) {
			return input.Errorf("events: there is no event %s%s", input.Quote(event), input.Hint(event, events))
		}
	}
	switch {
	case w.GetBurst() > maxBurst:
		return input.Errorf("burst: give at most %d", maxBurst)
	case len(w.GetGroups()) > 0:
		return input.Errorf("groups: only a Slack channel has groups; leave them out, and read them in each event")
	case len(w.GetEvents()) == 0:
		w.Events = []string{reviewEvent, floorEvent, denialsEvent}
	}
	w.Burst, w.BurstWindow = cmp.Or(w.GetBurst(), defaultBurst), cmp.Or(w.GetBurstWindow(), defaultWindow.Microseconds())
	return access.CheckURL("url", w.GetUrl())
}

func (d *Dispatcher) checkChannel(w *storedv1.Webhook) error {
	switch {
	case !channelPattern.MatchString(record.SlackChannelOf(w)):
		return input.Errorf("slack_channel: give the channel's ID, such as C024BE91L, and not its name; it is at the foot of the channel's details")
	case w.GetBurst() > 0 || w.GetBurstWindow() > 0 || slices.ContainsFunc(w.GetEvents(), func(e string) bool { return e != reviewEvent }):
		return input.Errorf("slack_channel: a channel gets only cases; leave out events, burst and burst_window")
	case len(w.GetGroups()) > maxGroups:
		return input.Errorf("groups: give at most %d", maxGroups)
	case d.Slack == nil:
		return input.Errorf("slack_channel: %v", errNoSlackApp)
	}
	for _, group := range w.GetGroups() {
		if err := access.CheckGroup(group); err != nil {
			return err
		}
	}
	w.Events = []string{reviewEvent}
	return nil
}

// settings are what a webhook's latest entry says. They never change.
type settings struct {
	*storedv1.Webhook
	revision uint64
	since    map[string]uint64 // for each of its events, the revision since which it has asked for them

	current context.Context // ends when another entry takes this one's place
	replace context.CancelFunc
}

// newSettings returns the settings that follow some others, which may be nil.
func newSettings(w *storedv1.Webhook, revision uint64, old *settings) *settings {
	set := &settings{Webhook: w, revision: revision, since: map[string]uint64{}}
	set.current, set.replace = context.WithCancel(context.Background())
	for _, kind := range w.GetEvents() {
		set.since[kind] = revision
		if old != nil && (kind != denialsEvent || old.GetBurst() == w.GetBurst() && old.GetBurstWindow() == w.GetBurstWindow()) {
			set.since[kind] = cmp.Or(old.since[kind], revision)
		}
	}
	return set
}

func (set *settings) isRemoved() bool { return set.GetUrl() == "" }

// wants reports whether the webhook asks for one kind of event of an entry.
func (set *settings) wants(kind string, e *record.Entry) bool {
	return set.since[kind] > 0 && e.GetRevision() > set.since[kind]
}

// A list is the entries that have one link. An ALLOW is in none of those that events come from, so it is never read.
type list struct {
	link, target string
	kinds        []string // of the events that its entries can give
}

var (
	reviews = &list{record.LinkVerdict, record.VerdictTarget(storedv1.Verdict_VERDICT_REVIEW), []string{reviewEvent, floorEvent}}
	denials = &list{record.LinkVerdict, record.VerdictTarget(storedv1.Verdict_VERDICT_DENY), []string{floorEvent, denialsEvent}}
	answers = &list{record.LinkAccess, record.TenantTarget, []string{answerEvent, policyEvent}}
)

// listOf returns the list of an entry that may give an event, and nil for any other.
func listOf(e *record.Entry) *list {
	switch d := e.GetDecision(); {
	case d.GetVerdict() == storedv1.Verdict_VERDICT_ALLOW, d.GetRequest().GetDryRun():
	case d.GetVerdict() == storedv1.Verdict_VERDICT_REVIEW:
		return reviews
	case d != nil:
		return denials
	case e.GetVote() != nil, e.GetProposal().GetApproves():
		return answers
	}
	return nil
}

// followsSince returns the revision after which a list matters to the webhook, or zero if it does not.
func (set *settings) followsSince(l *list) (revision uint64) {
	for _, kind := range l.kinds {
		if since := set.since[kind]; since > 0 && (revision == 0 || since < revision) {
			revision = since
		}
	}
	return revision
}

// entries returns the first entries, after one revision and up to another, that may give the webhook an event.
func (set *settings) entries(ctx context.Context, s store.Store, after, upTo uint64, limit int) (page []*record.Entry, _ error) {
	var lists []iter.Seq2[*record.Entry, error]
	for _, l := range []*list{reviews, denials, answers} {
		if since := set.followsSince(l); since > 0 && max(after, since) < upTo {
			unsent := store.Range{From: record.Order(max(after, since) + 1), To: record.Order(upTo + 1), Limit: limit}
			lists = append(lists, record.LinkedSummaries(ctx, s, l.link, l.target, unsent))
		}
	}
	for e, err := range record.InLogOrder(lists) {
		if err != nil {
			return nil, err
		} else if len(page) == limit {
			break
		}
		page = append(page, e)
	}
	return page, nil
}
