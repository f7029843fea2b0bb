package graph

import (
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A HistoryKind says which earlier decisions a list has. It is the name that rules and traces know it by.
type HistoryKind string

// The listings. None has a dry run or a redemption.
const (
	CountedAllows   HistoryKind = "prior"     // the ALLOWs that still count
	CompletedAllows HistoryKind = "completed" // those that were confirmed done
	AllAttempts     HistoryKind = "attempts"  // every verdict
)

// AnyAction stands for all actions in [Reader.Priors].
const AnyAction = "*"

// A selector picks decisions from a roll, whatever their time.
type selector struct {
	listing  HistoryKind
	action   string
	enforced bool // the ALLOWs that only observing gave are taken as refused
}

// pick returns a decision as the selector's list has it, or nil. It takes nil too.
func (s selector) pick(p *Prior) *Prior {
	if p != nil && s.enforced && p.onlyObserved() {
		p = p.ifEnforced()
	}
	if p == nil || !s.selects(p) {
		return nil
	}
	return p
}

func (s selector) selects(p *Prior) bool {
	switch {
	case s.action != AnyAction && s.action != p.Action:
		return false
	case s.listing == AllAttempts:
		return true
	case s.listing == CompletedAllows && p.settled().fate != storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED:
		return false
	}
	return p.Verdict == storedv1.Verdict_VERDICT_ALLOW && !record.ReleasesAllow(p.settled().fate)
}

func (s selector) key(node value.Ref) key {
	if s.listing == AllAttempts || s.action == AnyAction {
		return key{attempts, string(node), ""}
	}
	return key{priors, string(node), s.action}
}
