package record

import (
	"google.golang.org/protobuf/encoding/protowire"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// This file encodes the messages that every decision has, which protobuf would go over twice. The numbers are
// those of decision.proto, and a test holds each field to what protobuf makes of it.

func (w *wire) decision(d *storedv1.Decision) {
	if r := d.GetRequest(); r != nil {
		w.request(1, r)
	}
	if c := d.GetCaller(); c != nil {
		w.caller(2, c)
	}
	w.number(3, uint64(d.GetNow()))
	w.number(4, uint64(d.GetEvaluator()))
	w.number(5, uint64(d.GetVerdict()))
	messages(w, 6, d.GetReasons()...)
	for _, p := range d.GetPolicies() {
		w.policy(7, p)
	}
	messages(w, decisionReads, d.GetReads()...)
	for _, node := range d.GetNodes() {
		w.item(9, node)
	}
	for _, load := range d.GetLoads() {
		(*Reads)(&w.b).AddLoad(string(load))
	}
	for _, node := range d.GetAbout() {
		w.item(11, node)
	}
	messages(w, 12, d.GetObligations()...)
	messages(w, 13, d.GetApproval())
	messages(w, 14, d.GetLifted()...)
	messages(w, 15, d.GetRedemption())
	messages(w, 16, d.GetPermit())
	messages(w, 17, d.GetObserved())
	messages(w, 18, d.GetShadow())
}

func (w *wire) request(field protowire.Number, r *storedv1.Request) {
	start := w.begin(field)
	w.text(1, r.GetAction())
	w.value(2, r.GetArgs())
	w.text(3, r.GetPublicArgs())
	w.text(4, r.GetPrincipal())
	w.flag(5, r.GetDryRun())
	// The idempotency key is left out: it may be any text, and its pointer has its hash.
	w.text(7, r.GetAttemptId())
	w.end(start)
}

func (w *wire) caller(field protowire.Number, c *storedv1.Caller) {
	start := w.begin(field)
	w.text(1, c.GetAgent())
	w.text(2, c.GetTask())
	for _, action := range c.GetActions() {
		w.item(3, action)
	}
	numbers(w, 4, c.GetGrants())
	for _, node := range c.GetEntities() {
		w.item(5, node)
	}
	messages(w, 6, c.GetRefusal())
	w.flag(7, c.GetObserved())
	w.end(start)
}

// value takes one that may be nil.
func (w *wire) value(field protowire.Number, v *storedv1.Value) {
	if NeedsSeal(v) || v.GetSeal() != nil {
		messages(w, field, v)
	} else if v != nil {
		start := w.begin(field)
		w.text(1, v.GetText())
		w.end(start)
	}
}

func (w *wire) policy(field protowire.Number, p *storedv1.PolicyResult) {
	start := w.begin(field)
	w.text(1, p.GetPolicy())
	if p.Clock != nil {
		w.pair(2, protowire.VarintType, uint64(p.GetClock()))
	}
	w.value(3, p.GetWhyUnknown())
	numbers(w, 4, p.GetReads())
	for _, v := range p.GetVersions() {
		w.version(5, v)
	}
	w.end(start)
}

func (w *wire) version(field protowire.Number, v *storedv1.VersionResult) {
	start := w.begin(field)
	w.number(1, uint64(v.GetVersion()))
	w.flag(2, v.GetOutOfScope())
	w.value(3, v.GetWhyUnknown())
	w.flag(4, v.GetFloorsOnly())
	numbers(w, 5, v.GetReads())
	for _, r := range v.GetRules() {
		w.rule(6, r)
	}
	w.end(start)
}

func (w *wire) rule(field protowire.Number, r *storedv1.RuleResult) {
	start := w.begin(field)
	w.number(1, uint64(r.GetRule()))
	w.number(2, uint64(r.GetResult()))
	w.value(3, r.GetWhyUnknown())
	w.value(4, r.GetWhyGuardUnknown())
	for _, v := range r.GetValues() {
		w.value(5, v)
	}
	w.text(6, r.GetOverriddenBy())
	numbers(w, 7, r.GetReads())
	w.end(start)
}
