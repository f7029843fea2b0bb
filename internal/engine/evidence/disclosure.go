package evidence

import (
	"context"
	"errors"
	"slices"

	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A disclosure is a set of things that an excerpt holds only if the replay needs them. It always holds
// the packs, the decision, its approved case, the facts that those cite, and the earlier decisions that its rules saw.
type disclosure uint

// The more private, the sooner each is tried without.
const (
	unreadValues   disclosure = 1 << iota // the personal properties of its nodes that no rule asked for
	earlierArgs                           // the personal values and the free text in the arguments of earlier decisions
	edgeValues                            // the personal properties of edges, whose use leaves no read
	otherDecisions                        // the rest that were fetched for its lists
	otherFacts                            // the rest about the nodes that it read
	otherCovers                           // the loads with covers lines that it does not cite
	newestLoads                           // the loads with its sources' newest words

	everything = newestLoads<<1 - 1
)

// smallestExcerpt returns a small excerpt that replays as the whole log does.
func (d *replayInputs) smallestExcerpt(ctx context.Context) (*excerpt, error) {
	suffices := func(more disclosure) bool {
		res, err := d.excerptWith(more).replay(ctx)
		return err == nil && slices.Equal(res.GetDifferences(), d.replayed.GetDifferences()) &&
			res.GetReplayed().GetVerdict() == d.replayed.GetReplayed().GetVerdict()
	}
	var needed disclosure
	if d.excerptWith(needed).size() > maxBundle {
		return nil, ErrTooLarge
	} else if !suffices(needed) {
		if needed = everything; !suffices(needed) {
			return nil, errors.Join(ctx.Err(), errors.New("the decision does not replay from the records that it read; run precept verify"))
		}
		for one := unreadValues; one < everything; one <<= 1 {
			if suffices(needed &^ one) {
				needed &^= one
			}
		}
	}
	return d.excerptWith(needed), nil
}

func (d *replayInputs) excerptWith(more disclosure) *excerpt {
	x, own := newExcerpt(d.decision), d.entries[d.decision]
	wanted := map[uint64]bool{} // decisions and loads
	fields := map[string][]string{}
	citing := []*storedv1.Decision{own.GetDecision()}
	if approval := own.GetDecision().GetApproval(); approval != nil && approval.GetVoid() == "" {
		if approved, read := d.entries[approval.GetRevision()]; read {
			wanted[approval.GetRevision()], citing = true, append(citing, approved.GetDecision())
		}
	}
	for _, decision := range citing {
		for read, key := range record.CitedFactKeys(decision) {
			fields[key] = append(fields[key], read.GetField())
		}
		for _, load := range decision.GetLoads() {
			wanted[d.loads[string(load)]] = true
		}
	}
	for _, revision := range d.listedDecisions {
		wanted[revision] = true
	}

	for key, f := range d.facts {
		if fields[key] == nil && more&otherFacts == 0 {
			continue
		}
		var seals [][]byte
		for _, p := range f.GetProps() {
			if edge := f.GetEdge() != ""; edge && more&edgeValues != 0 || !edge && (more&unreadValues != 0 || slices.Contains(fields[key], p.GetName())) {
				seals = append(seals, p.GetSeal())
			}
		}
		f.secrets = matchingSecrets(f.secrets, seals...)
		x.facts[key], wanted[d.loads[string(f.GetLoad())]] = f, true
	}
	for revision, e := range d.entries {
		keep := e.GetPack() != nil || wanted[revision] || wanted[e.GetSettlement().GetDecision()] && e.GetSettlement() != nil
		if e.GetLoad() != nil {
			keep = keep || more&otherCovers != 0 && len(e.GetLoad().GetCovers()) > 0 || more&newestLoads != 0 && slices.Contains(d.freshnessLoads, revision)
		} else {
			keep = keep || more&otherDecisions != 0
		}
		var seals [][]byte
		if more&earlierArgs != 0 {
			seals = append(seals, e.GetDecision().GetRequest().GetArgs().GetSeal())
		}
		if revision == own.GetDecision().GetApproval().GetRevision() { // what it looked up is compared
			seals = append(seals, e.GetTextsSeal())
		}
		e.secrets = matchingSecrets(e.secrets, seals...)
		if keep {
			x.entries[revision] = e
		}
	}
	x.entries[d.decision] = own
	return x
}

// matchingSecrets returns those of some secrets that have one of some seals.
func matchingSecrets(secrets []*storedv1.Secret, seals ...[]byte) []*storedv1.Secret {
	return slices.DeleteFunc(slices.Clone(secrets), func(s *storedv1.Secret) bool {
		return !slices.ContainsFunc(seals, func(seal []byte) bool { return record.MatchesSeal(seal, s) })
	})
}
