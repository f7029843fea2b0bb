package gateway

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	precept "github.com/precept-graph/precept/clients/go"
)

const (
	// confirmField names both the input request and its form's one field.
	confirmField = "confirm"
	// confirmSchema has a field with no default, since some hosts accept an empty form without showing it.
	confirmSchema = `{"type":"object","properties":{"confirm":{"type":"boolean","title":"I agree"}},"required":["confirm"]}`
	// answerTimeout is how long a call with a session waits for its customer.
	answerTimeout = 10 * time.Minute
)

var (
	errNoAnswer     = errors.New("the customer gave no answer")
	errUnknownState = errors.New("its requestState is not from this call; make the call again without one")
)

// A dialog puts one call's confirmations to the customer, by elicitation. With a session, the call waits for the answer.
// Without one, the call returns the question, and the host makes it again with the answer and the question's state.
type dialog struct {
	req      *mcp.CallToolRequest
	key      callKey
	secret   []byte
	asked    int                   // the questions of the call's earlier round trips
	question *precept.Confirmation // the one to return
}

// A questionState is what the host hands back with its answer. It is signed, so a yes counts only for the text that was sent.
type questionState struct {
	Shown precept.Confirmation
	Asked int
}

// option returns how the guard asks the customer, which is not at all if the host cannot show a form, or may not answer it.
func (d *dialog) option() precept.Option {
	capabilities := d.req.ClientCapabilities()
	switch {
	case len(d.secret) == 0, capabilities == nil || capabilities.Elicitation == nil,
		capabilities.Elicitation.Form == nil && capabilities.Elicitation.URL != nil:
		return precept.AskCustomer(nil)
	case d.req.ProtocolVersion() > lastWithSessions:
		return precept.AskCustomer(d.askByResult)
	}
	return precept.AskCustomer(d.askInSession)
}

func formFor(c precept.Confirmation) *mcp.ElicitParams {
	return &mcp.ElicitParams{Mode: "form", Message: c.Text, RequestedSchema: jsontext.Value(confirmSchema)}
}

// readAnswer returns an error for anything but a plain yes or no, such as a form that was dismissed.
func readAnswer(res *mcp.ElicitResult) (bool, error) {
	if res == nil {
		return false, errNoAnswer
	} else if res.Action == "decline" {
		return false, nil
	}
	yes, isBool := res.Content[confirmField].(bool)
	if res.Action != "accept" || !isBool {
		return false, errNoAnswer
	}
	return yes, nil
}

func (d *dialog) askInSession(ctx context.Context, c precept.Confirmation) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	res, err := d.req.Session.Elicit(ctx, formFor(c))
	if err != nil {
		return false, err
	}
	return readAnswer(res)
}

func (d *dialog) askByResult(_ context.Context, c precept.Confirmation) (bool, error) {
	d.question = &c
	return false, errNoAnswer
}

// questionResult returns the result that asks the host for the customer's answer.
func (d *dialog) questionResult(name string) *mcp.CallToolResult {
	if d.asked >= precept.MaxConfirmations {
		return errorResult(&precept.Refusal{Action: name, Cause: precept.ErrKeepsChanging}, d.question.ReviewID)
	}
	state, _ := marshal(questionState{*d.question, d.asked + 1}) // strings and numbers always marshal
	payload := base64.RawURLEncoding.EncodeToString(state)
	return &mcp.CallToolResult{
		InputRequests: mcp.InputRequestMap{confirmField: formFor(*d.question)},
		RequestState:  payload + "." + d.sign(payload),
	}
}

func (d *dialog) sign(payload string) string {
	mac := hmac.New(sha256.New, d.secret)
	_, _ = fmt.Fprintf(mac, "precept gateway confirmation %x %s", d.key, payload) // a hash takes every write
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// relayAnswer relays the answer that the call has brought, if any, and returns its case. After an error the call must not run.
func (d *dialog) relayAnswer(ctx context.Context, c caller, name string) (reviewID string, _ error) {
	if d.req.Params.RequestState == "" {
		return "", nil
	}
	payload, signature, _ := strings.Cut(d.req.Params.RequestState, ".")
	text, err := base64.RawURLEncoding.DecodeString(payload)
	var state questionState
	if err != nil || len(d.secret) == 0 || !hmac.Equal([]byte(signature), []byte(d.sign(payload))) || unmarshal(text, &state) != nil {
		return "", &precept.Refusal{Action: name, Cause: errUnknownState}
	}
	d.asked = state.Asked
	res, _ := d.req.Params.InputResponses[confirmField].(*mcp.ElicitResult)
	yes, err := readAnswer(res)
	if err == nil {
		_, err = c.Relay(ctx, name, state.Shown, yes)
	}
	if _, declined := errors.AsType[*precept.Refusal](err); err != nil && !declined {
		err = &precept.Refusal{Action: name, DecisionID: state.Shown.ReviewID, Cause: err}
	}
	return state.Shown.ReviewID, err
}
