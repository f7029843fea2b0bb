package evidence

import (
	"context"
	"errors"
	"slices"

	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A disclosure is a set of kinds of data that an excerpt holds only if the replay needs them. An excerpt always
// holds the packs, the decision, its approved case, the facts that those cite, and the earlier decisions that its rules saw.
type disclosure uint

// The most private come first, and are the first that an excerpt tries to do without.
const (
	unreadValues   disclosure = 1 << iota // the personal properties of its nodes that no rule asked for
	earlierArgs                           // the personal values and the free text in the arguments of earlier decisions
	edgeValues                            // the personal properties of edges, whose use leaves no read
	otherDecisions                        // the other decisions that were fetched for its history lists
	otherFacts                            // the other facts about the nodes that it read
	otherCovers                           // the loads with covers lines that it does not cite
	newestLoads                           // the loads that give its sources' latest as_of

	everything = newestLoads<<1 - 1
)

// smallestExcerpt returns a small excerpt that replays as the whole log does.
func (in *replayInputs) smallestExcerpt(ctx context.Context) (*excerpt, error) {
	suffices := func(more disclosure) bool {
		res, err := in.excerptWith(more).Replay(ctx)
		return err == nil && slices.Equal(res.GetDifferences(), in.replayed.GetDifferences()) &&
			res.GetReplayed().GetVerdict() == in.replayed.GetReplayed().GetVerdict()
	}
	switch smallest := in.excerptWith(0); {
	case smallest.size() > maxBundle:
		return nil, ErrTooLarge
	case suffices(0):
		return smallest, nil
	case !suffices(everything):
		return nil, errors.Join(ctx.Err(), errors.New("the decision does not replay from the records that it read; run precept verify"))
	}
	needed := everything
	for kind := unreadValues; kind < everything; kind <<= 1 {
		if suffices(needed &^ kind) {
			needed &^= kind
		}
	}
	return in.excerptWith(needed), nil
}

func (in *replayInputs) excerptWith(more disclosure) *excerpt {
	excerpt := newExcerpt(in.decision)
	own := in.entries[in.decision]
	wanted := map[uint64]bool{}     // the revisions of decisions and loads
	fields := map[string][]string{} // that were read, by the key of their fact
	citing := []*storedv1.Decision{own.GetDecision()}
	if approval := own.GetDecision().GetApproval(); approval != nil && approval.GetVoid() == "" {
		if approved, read := in.entries[approval.GetRevision()]; read {
			wanted[approval.GetRevision()] = true
			citing = append(citing, approved.GetDecision())
		}
	}
	for _, decision := range citing {
		for read, key := range record.CitedFactKeys(decision) {
			fields[key] = append(fields[key], read.GetField())
		}
		for _, load := range decision.GetLoads() {
			wanted[in.loads[string(load)]] = true
		}
	}
	for _, revision := range in.listedDecisions {
		wanted[revision] = true
	}

	for key, f := range in.facts {
		if fields[key] == nil && more&otherFacts == 0 {
			continue
		}
		var seals [][]byte
		for _, p := range f.GetProps() {
			isEdge := f.GetEdge() != ""
			if isEdge && more&edgeValues != 0 || !isEdge && (more&unreadValues != 0 || slices.Contains(fields[key], p.GetName())) {
				seals = append(seals, p.GetSeal())
			}
		}
		f.secrets = matchingSecrets(f.secrets, seals...)
		excerpt.facts[key] = f
		wanted[in.loads[string(f.GetLoad())]] = true
	}
	for revision, e := range in.entries {
		keep := e.GetPack() != nil || wanted[revision] || wanted[e.GetSettlement().GetDecision()] && e.GetSettlement() != nil
		if e.GetLoad() != nil {
			keep = keep || more&otherCovers != 0 && len(e.GetLoad().GetCovers()) > 0 ||
				more&newestLoads != 0 && slices.Contains(in.freshnessLoads, revision)
		} else {
			keep = keep || more&otherDecisions != 0
		}
		var seals [][]byte
		if more&earlierArgs != 0 {
			seals = append(seals, e.GetDecision().GetRequest().GetArgs().GetSeal())
		}
		if revision == own.GetDecision().GetApproval().GetRevision() { // the replay compares what the case looked up
			seals = append(seals, e.GetTextsSeal())
		}
		e.secrets = matchingSecrets(e.secrets, seals...)
		if keep {
			excerpt.entries[revision] = e
		}
	}
	excerpt.entries[in.decision] = own
	return excerpt
}

// matchingSecrets returns the secrets that match one of the seals.
func matchingSecrets(secrets []*storedv1.Secret, seals ...[]byte) []*storedv1.Secret {
	return slices.DeleteFunc(slices.Clone(secrets), func(s *storedv1.Secret) bool {
		return !slices.ContainsFunc(seals, func(seal []byte) bool { return record.MatchesSeal(seal, s) })
	})
}
