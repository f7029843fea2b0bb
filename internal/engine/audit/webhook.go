package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func describeWebhook(w *storedv1.Webhook) string {
	if w.GetUrl() == "" {
		return "removed the webhook " + w.GetName()
	}
	if channel := record.SlackChannelOf(w); channel != "" {
		whose := cmp.Or(strings.Join(w.GetGroups(), " and "), "any reviewer")
		return fmt.Sprintf("set the webhook %s to send the cases for %s to the Slack channel %s", w.GetName(), whose, channel)
	}
	return fmt.Sprintf("set the webhook %s to send %s to %s", w.GetName(), strings.Join(w.GetEvents(), ", "), hostOf(w.GetUrl()))
}

// maskedText stands for an agent's free text, outside Precept.
const maskedText = "(text)"

// ForOutside returns what another system may be told of a case's decision. Its reasons are those that an agent gets, but without
// free text, which no erasure could reach there. isWhole is false if a confidential rule is left out.
func (a *Auditor) ForOutside(e *record.Entry) (amounts []*preceptv1.Stake, reasons []*preceptv1.Reason, isWhole bool) {
	d, policies := a.Mask(e), a.policiesOf(e)
	for v := range record.Messages(d) {
		if !v.GetPersonal() && (v.GetFreeText() || !record.SealsText(d)) {
			v.Text, v.Seal = maskedText, nil
		}
	}
	isWhole = !slices.ContainsFunc(d.GetReasons(), func(r *storedv1.Reason) bool {
		return slices.ContainsFunc(policies.RulesBehind(r), (*storedv1.Rule).GetConfidential)
	})
	amounts = AmountsOf(a.viewOf(e).Definitions().Schema, e.GetDecision().GetRequest()).List()
	return amounts, ReasonsForAgent(policies, d, d.GetReasons()), isWhole
}

// SourceStates returns what the log says of each source at a time.
func (a *Auditor) SourceStates(now value.Instant) []*preceptv1.SourceState {
	return sourceStates(a.Graph.Head(), now)
}
