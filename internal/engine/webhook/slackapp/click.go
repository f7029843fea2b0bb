package slackapp

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/slack-go/slack"

	"github.com/precept-graph/precept/internal/base/input"
)

// ErrSignature is the error of a request that Slack did not sign lately.
var ErrSignature = errors.New("the signature is not that of this tenant's Slack app, or is over five minutes old; " +
	"check " + SecretVariable + ", the server's clock, and that nothing on the way changes the body")

// A Click is a press of Approve or Reject.
type Click struct {
	ID            string // the same in each copy of it
	User, Channel string
	CaseID        string
	Approves      bool
}

// ReadClick checks a request's signature, and returns its click. It returns nil for anything else that Slack sends.
func (a *App) ReadClick(header http.Header, body []byte) (*Click, error) {
	verifier, err := slack.NewSecretsVerifier(header, a.signingSecret)
	if err == nil {
		_, err = verifier.Write(body)
	}
	if err != nil || verifier.Ensure() != nil {
		return nil, ErrSignature
	}
	form, err := url.ParseQuery(string(body))
	if form.Has("ssl_check") {
		return nil, nil
	}
	var payload slack.InteractionCallback
	if err != nil || json.Unmarshal([]byte(form.Get("payload")), &payload) != nil {
		return nil, input.Errorf("the body is not a form with the payload of an interaction; give this address only as the app's interactivity URL")
	}
	actions := payload.ActionCallback.BlockActions
	if payload.Type != slack.InteractionTypeBlockActions || len(actions) != 1 || !slices.Contains([]string{approveAction, rejectAction}, actions[0].ActionID) {
		return nil, nil
	}
	action := actions[0]
	return &Click{
		ID: action.ActionID + " " + action.ActionTs, User: payload.User.ID, Channel: cmp.Or(payload.Container.ChannelID, payload.Channel.ID),
		CaseID: action.Value, Approves: action.ActionID == approveAction,
	}, nil
}
