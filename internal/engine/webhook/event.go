package webhook

import (
	"slices"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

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
	if kind == denialsEvent { // its action may be any text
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
