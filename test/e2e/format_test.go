package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// copyOfOld copies a data folder in testdata. The first release wrote those, in format 5, and every later one must open them.
func copyOfOld(t *testing.T, folder string) string {
	data := t.TempDir()
	if err := os.CopyFS(data, os.DirFS(filepath.Join("testdata", folder))); err != nil {
		t.Fatal(err)
	}
	return data
}

// checkOldLog checks that a log verifies against an earlier head, and replays all its decisions.
func (s *server) checkOldLog(head string, decisions int) {
	s.t.Helper()
	s.must("verify", "--against", head)
	list, err := s.ListDecisions(s.t.Context(), &preceptv1.ListDecisionsRequest{})
	if err != nil || len(list.GetDecisions()) != decisions {
		s.t.Fatalf("got %d decisions, %v", len(list.GetDecisions()), err)
	}
	for _, d := range list.GetDecisions() {
		s.must("replay", d.GetDecisionId())
	}
}

// openOldFolder serves and checks a data folder in testdata, and a restore of its backup.
func openOldFolder(t *testing.T, folder, head string, decisions int) []*server {
	old := start(t, storage{"--data", copyOfOld(t, folder)})
	file, where := filepath.Join(t.TempDir(), "backup"), newStorage(t)
	old.must("backup", file)
	if o := run(t, "", append([]string{"restore", file}, where...)...); o.status != 0 {
		t.Fatal(o.stderr)
	}
	servers := []*server{old, start(t, where)}
	servers[1].must("resume", "tenant")
	for _, s := range servers {
		s.checkOldLog(head, decisions)
	}
	return servers
}

// refreshSources loads a harmless line from each source, so that it is not stale however old its folder is.
func refreshSources(t *testing.T, servers []*server) []*server {
	for _, s := range servers {
		var overview preceptv1.GetOverviewResponse
		if _, body := s.post("/precept.v1.AnalysisService/GetOverview", token, "{}"); protojson.Unmarshal([]byte(body), &overview) != nil {
			t.Fatal(body)
		}
		for _, source := range overview.GetSources() {
			if source.GetStaleAt() != nil {
				s.loadLines(`{"covers":["*"],"of":"Order/none","source":"` + source.GetName() + `"}`)
			}
		}
	}
	return servers
}

const controlsHead, controlsDecisions = "25:45bf2aebacd0c6600eb0d15490e0033f9c49e5585f46c2d2ce6241227d86fec1", 11

// This folder has a map, grants, idempotency keys, permits that were spent, refused and lapsed, outcomes, an approval and a stop.
func TestTheFifthFormatsControlsStayInForce(t *testing.T) {
	t.Parallel()
	const agent, revoked = "precept_GID42K4NPVCOJDKENG7KXKJ2EZ", "precept_5MBUYXJ52CBNI43KJPB5Q7JKNB"
	for i, s := range refreshSources(t, openOldFolder(t, "format5-controls", controlsHead, controlsDecisions)) {
		s.expect(1, "40.00 EUR", allow) // 60.00 succeeded, and 40.00 failed
		s.expect(1, "40.01 EUR", deny)
		s.expect(2, "20.01 EUR", deny)
		res, err := s.ValidateAction(as(t.Context(), agent), &preceptv1.ValidateActionRequest{Action: "order.close", ArgsJson: `{"order":"1"}`})
		if err != nil || res.GetVerdict() != deny || res.GetReasons()[0].GetCode() != preceptv1.ReasonCode_REASON_CODE_STOPPED {
			t.Errorf("the stopped action gave %v, %v", res, err)
		}
		if _, err := s.ListDecisions(as(t.Context(), revoked), &preceptv1.ListDecisionsRequest{}); status.Code(err) != codes.Unauthenticated {
			t.Errorf("the revoked token gave %v", err)
		}
		if o := s.try("review", "wait", "14-1d7a498b"); o.status != 2 {
			t.Errorf("the used approval gave %+v", o)
		}
		// Two refunds of 40.00 EUR still count, and the first is still bound to its key. After a restore, it may have run.
		req := refund(3, "40.00 EUR")
		for key, want := range map[string]preceptv1.Verdict{"first": []preceptv1.Verdict{allow, deny}[i], "new": deny} {
			req.IdempotencyKey = key
			if res, err := s.ValidateAction(t.Context(), req); err != nil || res.GetVerdict() != want {
				t.Errorf("the key %q gave %v, %v", key, res.GetVerdict(), err)
			}
		}
	}
}

// This folder has a proposal that was approved, one that is open, and an erasure. Its checkpoint and bundle are as old.
func TestTheFifthFormatsProposalsErasuresAndProofsHold(t *testing.T) {
	t.Parallel()
	kept := filepath.Join("testdata", "proofs5")
	signer := filepath.Join(kept, "signer")
	if o := run(t, "", "verify", filepath.Join(kept, "bundle.json"), "--signer", signer); o.status != 0 {
		t.Errorf("the bundle gave %+v", o)
	}
	for _, s := range refreshSources(t, openOldFolder(t, "format5-proposals", filepath.Join(kept, "checkpoint"), 3)) {
		if list := s.must("policy", "proposals"); !strings.Contains(list, "refunds v3") {
			t.Errorf("the open proposals are\n%s", list)
		}
		s.expect(1, "20.00 EUR", allow) // the approved version's limit is 20.00, and the open one's 10.00
		s.expect(1, "20.01 EUR", deny)
		for order, want := range map[string]string{"Order/1": `"Buyer 1"`, "Order/2": ""} {
			res, err := s.graph.GetNodeHistory(t.Context(), &preceptv1.GetNodeHistoryRequest{Node: order})
			if err != nil || res.GetFacts()[0].GetProps()[0].GetJson() != want {
				t.Errorf("%s has %v, %v", order, res.GetFacts(), err)
			}
		}
	}
}

// This folder has an action that is observed, and a version in shadow.
func TestTheFifthFormatsRolloutGoesOn(t *testing.T) {
	t.Parallel()
	for _, s := range refreshSources(t, openOldFolder(t, "format5-rollout", "8:b76a5719cd9cd998598e14dd73bff263a765af3bbe7604a0905adec1de76311c", 4)) {
		s.expect(1, "0.01 EUR", allow)
		s.expect(1, "500.01 EUR", deny)
		for flag, want := range map[string]string{"--observed": "ALLOW (observed DENY", "--shadow": "shadow REVIEW)"} {
			if list := s.must("decisions", flag); !strings.Contains(list, want) {
				t.Errorf("%s lists\n%s", flag, list)
			}
		}
	}
}

// This folder's decisions record the results of traversals, business days and CEL's library, so their replays notice a change in any.
func TestTheFifthFormatsFunctionsGiveWhatTheyGave(t *testing.T) {
	t.Parallel()
	openOldFolder(t, "format5-functions", "6:09e33fafe37a1b3add5424145dd45989f7be30b781b55fb2e3c62f2646776a02", 3)
}

// This folder has decisions that were made in batches, and a provider with a principal claim.
func TestTheFifthFormatOpensVerifiesAndReplays(t *testing.T) {
	t.Parallel()
	for _, s := range refreshSources(t, openOldFolder(t, "format5", "12:4340d85e4f8f4429cdf049cf8b7b53494856459fb3551a57c60c51a7df67160b", 8)) {
		for want, filter := range map[int]*preceptv1.ListDecisionsRequest{3: {Verdict: deny}, 6: {Node: "Order/1"}, 8: {Action: "refund.issue"}} {
			if list, err := s.ListDecisions(t.Context(), filter); err != nil || len(list.GetDecisions()) != want {
				t.Errorf("%v lists %d decisions, %v; want %d", filter, len(list.GetDecisions()), err, want)
			}
		}
		s.expect(1, "20.00 EUR", allow) // four ALLOWs in two batches come to 80.00
		s.expect(1, "20.01 EUR", deny)
		if list := s.must("access"); !strings.Contains(list, "employee_id") {
			t.Errorf("the provider is listed as\n%s", list)
		}
	}
}

// This folder of the fifth format has what the third evaluator allowed, and the fourth would not: an approval on a source that has
// been silent for years, a payment after an approval that was only observed, and one past a cap whose "about" came late.
func TestTheThirdEvaluatorsDecisionsReplayAndBindTheFourth(t *testing.T) {
	t.Parallel()
	for _, s := range openOldFolder(t, "evaluator3", "14:2df8f384ad64fef0284e2f579251cf4d89908d63273f4daf23bd66a29f76d751", 6) {
		expect := func(action, args string, want preceptv1.Verdict) {
			t.Helper()
			if res, err := s.ValidateAction(t.Context(), &preceptv1.ValidateActionRequest{Action: action, ArgsJson: args}); err != nil || res.GetVerdict() != want {
				t.Errorf("%s %s: got %s %v, %v; want %s", action, args, res.GetVerdict(), res.GetReasons(), err, want)
			}
		}
		expect("approve", `{"invoice":"1"}`, preceptv1.Verdict_VERDICT_REVIEW)
		expect("sit", `{"desk":"1"}`, allow) // only the pack has facts about desks
		expect("draw", `{"account":"1"}`, deny)
		s.loadLines(`{"node":"Vendor/b","source":"erp"}`)
		expect("approve", `{"invoice":"1"}`, allow)
		expect("pay", `{"invoice":"1","amount":"1.00 EUR"}`, deny)
		bundle := filepath.Join(t.TempDir(), "bundle.json")
		s.must("export", "14-fa2f0183", bundle)
		if o := run(t, "", "verify", bundle); o.status != 0 {
			t.Errorf("the bundle gave %+v", o)
		}
	}
}

// This folder of the fifth format has notes in arguments, in a message, in obligations and in a rejection, all in the log itself.
func TestFreeTextOfTheFifthFormatReplaysAndIsNotSaidToBeErased(t *testing.T) {
	t.Parallel()
	for _, s := range openOldFolder(t, "cleartext", "10:c8619f269b809b53e232dc7ed3a0b24061b09aa574cca2585c17f2c1bfe7c751", 5) {
		o := s.try("erase", "Customer/7", "--yes")
		if o.status != 1 || !strings.Contains(o.stdout, "of 1 fact") || !strings.HasSuffix(o.stdout, "\n  5-27f880de 7-38d371b2 10-fb82638e\n") {
			t.Errorf("a person with such text gave %+v", o)
		}
		if o := s.try("erase", "8-c4909b53", "--yes"); o.status != 1 {
			t.Errorf("a decision with such text gave %+v", o)
		}
		s.must("erase", "Customer/9", "--yes")
	}
}
