package record

import (
	"iter"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// summarize copies all of a decision but its nodes and its reads, and of its results only those that hold
// a message. That is enough to count the decision and to answer its caller, and shares no memory with an [Arena].
func summarize(d *storedv1.Decision) *storedv1.Decision {
	summary := &storedv1.Decision{
		Request: d.GetRequest(), Caller: d.GetCaller(), Now: d.GetNow(), EvaluatorVersion: d.GetEvaluatorVersion(),
		Verdict: d.GetVerdict(), Reasons: d.GetReasons(), Policies: withMessages(d.GetPolicies()), Obligations: d.GetObligations(),
		About: slices.Clone(d.GetAbout()), Approval: d.GetApproval(), Lifted: d.GetLifted(),
		Redemption: d.GetRedemption(), Permit: d.GetPermit(), Observed: d.GetObserved(),
		Changes: d.GetChanges(), RunsBy: d.RunsBy, SourceReads: d.GetSourceReads(), HeartbeatsSeen: d.GetHeartbeatsSeen(),
		ProposedChanges: d.GetProposedChanges(), Named: d.GetNamed(), RequestDigest: d.GetRequestDigest(),
	}
	if s := d.GetShadow(); s != nil {
		summary.Shadow = &storedv1.Unenforced{
			Verdict: s.GetVerdict(), Reasons: s.GetReasons(), Policies: withMessages(s.GetPolicies()), Differs: s.GetDiffers(),
		}
	}
	return summary
}

// withMessages copies the results that say why they are unknown, or have values for a message.
func withMessages(all []*storedv1.PolicyResult) (policies []*storedv1.PolicyResult) {
	for _, p := range all {
		var versions []*storedv1.VersionResult
		for _, v := range p.GetVersions() {
			var rules []*storedv1.RuleResult
			for _, r := range v.GetRules() {
				if r.GetWhyUnknown() != nil || r.GetWhyGuardUnknown() != nil || len(r.GetValues()) > 0 {
					rules = append(rules, &storedv1.RuleResult{Rule: r.GetRule(), Result: r.GetResult(), WhyUnknown: r.GetWhyUnknown(), WhyGuardUnknown: r.GetWhyGuardUnknown(), Values: r.GetValues()})
				}
			}
			if rules != nil || v.GetWhyUnknown() != nil {
				versions = append(versions, &storedv1.VersionResult{Version: v.GetVersion(), WhyUnknown: v.GetWhyUnknown(), Rules: rules})
			}
		}
		if versions != nil || p.GetWhyUnknown() != nil {
			policies = append(policies, &storedv1.PolicyResult{Policy: p.GetPolicy(), WhyUnknown: p.GetWhyUnknown(), Versions: versions})
		}
	}
	return policies
}

// The numbers of the fields that can be left encoded, and of the one that holds them.
const entryDecision, decisionPolicies, decisionReads, decisionNodes = 6, 7, 8, 9

// minSummarizedSize is the size in bytes from which a decision's nodes and reads are worth leaving encoded.
const minSummarizedSize = 16 << 10

// decodeSummary is [DecodeEntry] without a decision's nodes and reads, which can take a hundred megabytes.
func decodeSummary(rec store.Record) (*Entry, *storedv1.Leaf, error) {
	if rec.Label != LabelDecision || len(rec.Body) < minSummarizedSize {
		return DecodeEntry(rec)
	}
	return decodeWithout(rec, decisionReads, decisionNodes)
}

// decodeVerdict is [DecodeEntry] without a decision's nodes, reads and rules' results, which are most of even a small one.
func decodeVerdict(rec store.Record) (*Entry, *storedv1.Leaf, error) {
	if rec.Label != LabelDecision {
		return DecodeEntry(rec)
	}
	return decodeWithout(rec, decisionPolicies, decisionReads, decisionNodes)
}

func decodeWithout(rec store.Record, dropped ...protowire.Number) (*Entry, *storedv1.Leaf, error) {
	leaf, e := &storedv1.Leaf{}, &Entry{Entry: &storedv1.Entry{}, leaf: rec.Body}
	if err := Decode(rec, leaf); err != nil {
		return nil, nil, err
	}
	e.Hash = tlog.RecordHash(leaf.GetEntry())
	return e, leaf, Decode(store.Record{Key: rec.Key, Body: withoutFields(leaf.GetEntry(), dropped...)}, e.Entry)
}

// withoutFields returns an encoded entry without some fields of its decision.
func withoutFields(entry []byte, dropped ...protowire.Number) []byte {
	const usualSize = 256
	rest := make([]byte, 0, usualSize)
	for number, field := range fieldsOf(entry) {
		if number != entryDecision {
			rest = append(rest, field...)
			continue
		}
		_, _, tag := protowire.ConsumeTag(field)
		decision, _ := protowire.ConsumeBytes(field[tag:])
		kept := make([]byte, 0, usualSize)
		for number, field := range fieldsOf(decision) {
			if !slices.Contains(dropped, number) {
				kept = append(kept, field...)
			}
		}
		rest = protowire.AppendBytes(append(rest, field[:tag]...), kept)
	}
	return rest
}

// fieldsOf yields the fields of an encoded message, each with its tag. What cannot be read comes last, with the number zero.
func fieldsOf(message []byte) iter.Seq2[protowire.Number, []byte] {
	return func(yield func(protowire.Number, []byte) bool) {
		for len(message) > 0 {
			number, _, n := protowire.ConsumeField(message)
			if n < 0 {
				number, n = 0, len(message)
			}
			if !yield(number, message[:n]) {
				return
			}
			message = message[n:]
		}
	}
}
