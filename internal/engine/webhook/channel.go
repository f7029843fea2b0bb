package webhook

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/commit"
	"github.com/precept-graph/precept/internal/engine/webhook/slackapp"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

var errNoSlackApp = errors.New("the server has no Slack app for this tenant; start it with " + slackapp.TokenVariable + " and " + slackapp.SecretVariable)

// channelEventsOf returns the one event of a case that is for a channel's groups. Its message is made when it is sent.
func (s *sender) channelEventsOf(ctx context.Context, set *settings, e *record.Entry) ([]*storedv1.WebhookEvent, error) {
	if !needsStaff(e.GetDecision()) {
		return nil, nil
	}
	c, err := s.writer.Case(ctx, e, s.now())
	if err != nil {
		return nil, err
	}
	isForChannel := func(n commit.RequiredApprovals) bool {
		return slices.Contains(set.GetGroups(), n.Group) || n.Group == "" && len(set.GetGroups()) == 0
	}
	if !slices.ContainsFunc(c.Needs, isForChannel) && (len(c.Needs) > 0 || len(set.GetGroups()) > 0) {
		return nil, nil
	}
	return []*storedv1.WebhookEvent{{Id: reviewEvent + "-" + e.ID(), Revision: e.GetRevision(), Time: e.GetTime()}}, nil
}

// A caseMessage is a case's message as it is stored, and as it should be.
type caseMessage struct {
	*storedv1.SlackMessage
	version uint64 // zero if it has not been posted
	of      *commit.Case
	wanted  slackapp.Message
}

func (s *sender) messagePrefix(review uint64) string {
	return record.MessagePrefix(s.id) + record.Order(review) + "/"
}

func (s *sender) loadMessage(ctx context.Context, review uint64) (_ *caseMessage, err error) {
	m := &caseMessage{SlackMessage: &storedv1.SlackMessage{ReviewRevision: review}}
	m.version, err = s.latest(ctx, s.messagePrefix(review), m.SlackMessage)
	return m, err
}

func (s *sender) readCase(ctx context.Context, m *caseMessage) (err error) {
	if m.of, err = s.writer.CaseAt(ctx, m.GetReviewRevision()); err == nil {
		m.wanted = s.summarise(m.of).message(func(actor string) string { return s.writer.DisplayName(ctx, actor) })
	}
	return err
}

// noteShown stores what a message now shows, and has it looked at again.
func (s *sender) noteShown(ctx context.Context, m *caseMessage) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tryTimeout) // or a stop could lose track of the message
	defer cancel()
	s.messages.lookAt(m.GetReviewRevision(), value.Always)
	m.Digest = m.wanted.Digest()
	prefix := s.messagePrefix(m.GetReviewRevision())
	if _, err := s.writeOnce(ctx, deliveryRecord(prefix+record.Order(m.version+1), m.SlackMessage)); err != nil {
		return err
	}
	return s.writer.Store.Purge(ctx, []string{prefix + record.Order(m.version)})
}

func (s *sender) forgetMessage(ctx context.Context, m *caseMessage) error {
	keys, err := s.keysIn(ctx, store.Prefix(s.messagePrefix(m.GetReviewRevision())))
	if err != nil {
		return err
	}
	return s.writer.Store.Purge(ctx, keys)
}

// postMessage posts a case as it stands, unless it has been posted.
func (s *sender) postMessage(ctx context.Context, set *settings, review uint64) error {
	m, err := s.loadMessage(ctx, review)
	if err != nil || m.version > 0 {
		return err
	} else if err := s.readCase(ctx, m); err != nil {
		return err
	}
	m.Channel = record.SlackChannelOf(set.Webhook)
	if m.Ts, err = s.Slack.Post(ctx, m.GetChannel(), m.wanted); err != nil {
		return slackFailure(err)
	}
	return s.noteShown(ctx, m)
}

func slackFailure(err error) error {
	if err == nil {
		return nil
	}
	return &failure{error: withoutAddress(err), isRefusal: slackapp.RefusesMessage(err), retryAfter: slackapp.RetryAfter(err)}
}

// nextOutdated returns a message that does not show its case as it stands, or nil. It stays due until it does.
func (s *sender) nextOutdated(ctx context.Context) (*caseMessage, error) {
	if s.messages == nil {
		return nil, nil
	} else if err := s.watchAllIfDue(ctx); err != nil {
		return nil, err
	}
	for _, review := range s.messages.due(s.now()) {
		s.messages.remove(review) // first, so that an answer from now on brings it back
		m, err := s.checkMessage(ctx, review)
		if m != nil || err != nil {
			s.messages.lookAt(review, value.Always)
			return m, err
		}
	}
	return nil, nil
}

// checkMessage returns a case's message if it is outdated. Otherwise it plans the next look, or forgets a message that is final.
func (s *sender) checkMessage(ctx context.Context, review uint64) (*caseMessage, error) {
	m, err := s.loadMessage(ctx, review)
	if err != nil || m.version == 0 {
		return nil, err
	} else if err := s.readCase(ctx, m); err != nil {
		return nil, err
	}
	switch {
	case !bytes.Equal(m.GetDigest(), m.wanted.Digest()):
		return m, nil
	case isFinal(m.of, s.now()):
		return nil, s.forgetMessage(ctx, m)
	case m.of.Status == commit.Open || m.of.Status == commit.Approved:
		next := m.of.Expires
		for _, vote := range m.of.Votes {
			next = min(next, cmp.Or(s.writer.ApprovalEnd(m.of, vote, s.now()), next))
		}
		s.messages.lookAt(review, next)
	}
	return nil, nil
}

// isFinal reports whether a case's message need no longer be kept up to date.
func isFinal(c *commit.Case, now value.Instant) bool {
	const rejectionLasts = 90 * 24 * time.Hour // and can be withdrawn meanwhile
	closes := value.Instant(c.GetTime()).Add(commit.OpenFor)
	switch c.Status {
	case commit.Open, commit.Approved:
		return false
	case commit.Rejected, commit.NeedsFacts:
		return now > closes.Add(rejectionLasts)
	default:
		return now > closes
	}
}

func (s *sender) watchAllIfDue(ctx context.Context) error {
	if !s.messages.startSweep(s.now()) {
		return nil
	}
	for rec, err := range s.writer.Store.Scan(ctx, store.Prefix(record.MessagePrefix(s.id))) {
		var m storedv1.SlackMessage
		if err == nil {
			err = record.Decode(rec, &m)
		}
		if err != nil {
			s.messages.sweepSoon()
			return err
		}
		s.messages.lookAt(m.GetReviewRevision(), value.Always)
	}
	return nil
}

// updateMessages brings the outdated messages up to date. One that Slack will not change holds up no other.
func (s *sender) updateMessages(ctx context.Context, p *progress) error {
	for {
		m, err := s.nextOutdated(ctx)
		if m == nil {
			return err
		}
		f, err := s.try(ctx, p, func(ctx context.Context) error {
			return slackFailure(s.Slack.Update(ctx, m.GetChannel(), m.GetTs(), m.wanted))
		})
		switch {
		case err != nil:
		case f == nil:
			s.noteSuccess(p)
			err = s.noteShown(ctx, m)
		case slackapp.IsGone(f.error), slackapp.IsAnswer(f.error) && isFinal(m.of, s.now()):
			s.log.Warn("a case's message in Slack can no longer be changed", "case", m.of.ID(), "error", p.GetLastError())
			err = s.forgetMessage(ctx, m)
		case slackapp.IsAnswer(f.error):
			s.messages.remove(m.GetReviewRevision())
			s.messages.lookAt(m.GetReviewRevision(), s.now().Add(slowestRetry))
		default:
			err = s.backOff(p, f)
		}
		if err != nil {
			return err
		}
	}
}
