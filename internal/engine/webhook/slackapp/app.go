// Package slackapp speaks to Slack as one tenant's app: it draws a case's message, posts and changes it, and
// reads the clicks on its buttons. It calls only its own API address, and never one that a request names.
// Which cases to post, and whose click counts, are left to package webhook.
package slackapp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"
)

// The environment variables that hold an app's secrets.
const (
	TokenVariable  = "PRECEPT_SLACK_BOT_TOKEN"
	SecretVariable = "PRECEPT_SLACK_SIGNING_SECRET"
)

// DefaultURL is that of Slack's Web API.
const DefaultURL = slack.APIURL

// An App is a Slack app that is installed in one workspace. It is safe for concurrent use.
type App struct {
	api           *slack.Client
	signingSecret string
}

// New returns an app.
func New(apiURL, botToken, signingSecret string) *App {
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	api := slack.New(botToken, slack.OptionAPIURL(strings.TrimSuffix(apiURL, "/")+"/"), slack.OptionHTTPClient(client))
	return &App{api: api, signingSecret: signingSecret}
}

// Post posts a message, and returns Slack's id of it.
func (a *App) Post(ctx context.Context, channel string, m Message) (ts string, _ error) {
	_, ts, err := a.api.PostMessageContext(ctx, channel, m.content(), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl())
	return ts, withAdvice(err)
}

// Update replaces a message.
func (a *App) Update(ctx context.Context, channel, ts string, m Message) error {
	_, _, _, err := a.api.UpdateMessageContext(ctx, channel, ts, m.content())
	return withAdvice(err)
}

// Tell shows a text to the user of a click alone. It waits out Slack's rate limit, until ctx ends.
func (a *App) Tell(ctx context.Context, click *Click, text string) error {
	for {
		_, err := a.api.PostEphemeralContext(ctx, click.Channel, click.User, fallback(text), slack.MsgOptionBlocks(section(text)))
		if RetryAfter(err) == 0 {
			return withAdvice(err)
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(RetryAfter(err)):
		}
	}
}

// codeOf returns the code with which Slack said no, such as "not_in_channel", or "".
func codeOf(err error) string {
	answer, _ := errors.AsType[slack.SlackErrorResponse](err)
	return answer.Err
}

func withAdvice(err error) error {
	switch codeOf(err) {
	case "":
		return err
	case "not_in_channel", "channel_not_found":
		return fmt.Errorf("the answer of Slack is %w; check the channel's ID, and invite the app to it", err)
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "missing_scope":
		return fmt.Errorf("the answer of Slack is %w; check that %s is the app's bot token, with the scope chat:write", err, TokenVariable)
	}
	return fmt.Errorf("the answer of Slack is %w", err)
}

// IsAnswer reports whether Slack understood a call, and said no.
func IsAnswer(err error) bool { return codeOf(err) != "" }

// RefusesMessage reports whether Slack said no to what a message holds.
func RefusesMessage(err error) bool {
	return slices.Contains([]string{"invalid_blocks", "invalid_blocks_format", "msg_too_long", "msg_blocks_too_long"}, codeOf(err))
}

// IsGone reports whether a message can never be changed again.
func IsGone(err error) bool {
	return slices.Contains([]string{"message_not_found", "cant_update_message", "edit_window_closed"}, codeOf(err))
}

// RetryAfter returns how long Slack asks to be left alone, or zero.
func RetryAfter(err error) time.Duration {
	if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return max(limited.RetryAfter, time.Second)
	}
	return 0
}
