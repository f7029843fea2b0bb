package graph

import (
	"github.com/precept-graph/precept/graph/schema"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// presence says whether a node exists, and if not, what that means for the edges to it.
type presence uint8

const (
	notLoaded presence = iota // no source has sent it, so an edge to it leads to an unknown
	present
	gone // it has ended, or is known not to have begun, and so have the edges to it
)

// Exists reports whether a source that feeds the node's whole type asserts it, even if that is stale.
func (n *Node) Exists() bool {
	n.Existence()
	return n.presence == present
}

// markMissing makes the reading unknown because it leads to a node that is not known to exist.
func (r *Reading) markMissing(n *Node) {
	if exists := n.Existence(); exists.IsUnanswered() {
		r.markUnknown(exists.state, exists.dueTo)
	}
	r.markUnknown(storedv1.State_STATE_NO_NODE, string(n.Ref))
}

// isGone reports whether the node is known not to exist, which ends the edges to it. A nil node is gone.
func (n *Node) isGone() bool { return n == nil || !n.Exists() && n.presence == gone }

// Existence reads whether the node exists. It is known only by a fresh fact, and absent only where its type is covered.
func (n *Node) Existence() *Reading {
	if n.existence != nil {
		return n.existence
	}
	var field *schema.Field
	if n.Type != nil {
		field = n.Type.Existence
	} else {
		field = &schema.Field{}
	}
	out := n.reader.newReading(n, field)
	n.existence = out
	if n.created != nil {
		n.readCreatedExistence(out)
		return out
	} else if !n.isAnswered(field, out) {
		return out
	}
	scope := n.coverScope(field, nil)

	var stale, staleCover, contradictedBy *Fact
	var inactive []inactiveFact
	ended, endIsFresh := false, true
	for _, source := range field.Feeders {
		claim := n.existenceClaim(source, &scope)
		switch dated := n.existenceContradiction(source, claim); {
		case dated != nil && claim.asserts != nil:
			n.presence = present
			contradictedBy, stale = dated, claim.asserts
		case dated != nil:
			contradictedBy = dated
			inactive = append(inactive, claim.inactiveFact)
		case claim.asserts != nil:
			n.presence = present
			fresh, cover := scope.isFresh(source, claim.asserts)
			if fresh {
				out.cite(storedv1.Role_ROLE_WINNER, claim.asserts)
				out.cite(storedv1.Role_ROLE_COVER, cover)
				return out
			}
			stale, staleCover = claim.asserts, cover
		case claim.fact != nil:
			inactive = append(inactive, claim.inactiveFact)
			if claim.whyInactive != notBegun {
				fresh, cover := scope.isFresh(source, claim.lastEnd())
				out.cite(storedv1.Role_ROLE_COVER, cover)
				ended, endIsFresh = true, endIsFresh && fresh
			}
		}
	}

	out.cite(storedv1.Role_ROLE_WINNER, stale)
	switch {
	case contradictedBy != nil:
		out.citeInactive(inactive)
		out.markContradicted(contradictedBy)
	case stale != nil:
		out.cite(storedv1.Role_ROLE_COVER, staleCover)
		out.markUnknown(storedv1.State_STATE_STALE, stale.Source)
	default:
		out.citeInactive(inactive)
		out.state = storedv1.State_STATE_ABSENT
		scope.requireCovered(field.Feeders, out)
		knownToBeginLater := !ended && len(inactive) > 0 && out.KnownAbsent()
		if ended && endIsFresh || knownToBeginLater {
			n.presence = gone
		}
	}
	return out
}

// An existenceClaim is what one source says of whether a node exists at one time.
type existenceClaim struct {
	asserts      *Fact // the most recent fact that says it does
	inactiveFact       // otherwise, the fact that best explains why not
	whyInactive  whyInactive
}

// whyInactive is the way in which a fact does not hold at some time. A higher one explains more.
type whyInactive uint8

const (
	notBegun   whyInactive = iota + 1
	expired                // its own valid time is over, and it says nothing of what came after
	terminated             // it, or a snapshot, ends what the source said before
)

// lastEnd returns the claim's inactive fact, or the snapshot that ended it.
func (c *existenceClaim) lastEnd() *Fact { return newer(c.fact, c.endedBy) }

// addInactive keeps the fact that explains most, and of those the most recent.
func (c *existenceClaim) addInactive(why whyInactive, fact, endedBy *Fact) {
	if why > c.whyInactive || why == c.whyInactive && compareRecency(newer(fact, endedBy), c.lastEnd()) > 0 {
		c.whyInactive, c.inactiveFact = why, inactiveFact{fact, endedBy}
	}
}

// existenceClaim looks for a fact of one source that asserts the node. Any fact about it does, until its
// valid time ends or a newer fact replaces it. So a short-lived property does not end its node, and nor does
// retracting a property. A fact with no props is about the node as a whole, and can end all before it.
func (n *Node) existenceClaim(source *schema.Source, scope *coverScope) existenceClaim {
	var claim existenceClaim
	var nodeEnd *Fact
	skip := func(f *Fact) bool { return f.retract && f.hasProps || scope.skips(f) || n.saysNothingOfExistence(f) }
	fields := n.facts().fields
	for i := range fields { // the history of the node as a whole comes first
		h := &fields[i]
		if h.source != source.Name || h.isEdge() {
			continue
		}
		a := h.assertionAt(n.reader.view.revision, n.At, skip)
		switch {
		case a.fieldValue == nil:
		case a.endsOlderFacts:
			claim.addInactive(terminated, a.Fact, nil)
			if !h.isProperty {
				nodeEnd = a.Fact
			}
		case !a.holds && a.From <= n.At:
			claim.addInactive(expired, a.Fact, nil)
		case !a.holds:
			claim.addInactive(notBegun, a.Fact, nil)
		case nodeEnd != nil && compareRecency(a.Fact, nodeEnd) < 0:
		case scope.snapshotThatEnded(a.Fact) != nil:
			claim.addInactive(terminated, a.Fact, scope.snapshotThatEnded(a.Fact))
		case source.FreshFor == 0 && !scope.withoutUndatedExports: // it does not matter which fact is the most recent
			return existenceClaim{asserts: a.Fact}
		default:
			claim.asserts = newer(claim.asserts, a.Fact)
		}
	}
	return claim
}
