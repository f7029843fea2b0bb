package evidence_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/evidence"
	"github.com/precept-graph/precept/internal/engine/ledger/checkpoint"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

type exporter struct {
	*Tenant
	t *testing.T
}

func (x exporter) must(err error) {
	x.t.Helper()
	if err != nil {
		x.t.Fatal(err)
	}
}

func (x exporter) export(id string) (*storedv1.Bundle, *preceptv1.BundleContents) {
	x.t.Helper()
	res, err := x.ExportDecision(x.t.Context(), tenant.Admin(), &preceptv1.ExportDecisionRequest{DecisionId: id})
	x.must(err)
	b := &storedv1.Bundle{}
	x.must(protojson.Unmarshal(res.GetBundle(), b))
	return b, res.GetContents()
}

// replay opens a bundle with the log's own key.
func (x exporter) replay(b *storedv1.Bundle) (*preceptv1.ReplayDecisionResponse, error) {
	head, err := x.GetCheckpoint(x.t.Context(), tenant.Admin(), nil)
	x.must(err)
	var keys checkpoint.Keys
	x.must(keys.Add(head.GetSigner()))
	opened, err := evidence.Open("bundle.json", strings.NewReader(protojson.Format(b)), keys)
	if err != nil {
		return nil, err
	}
	return opened.Replay(x.t.Context())
}

// replays checks that a decision replays from its bundle, which has some texts and lacks those that start with "!".
func (x exporter) replays(id string, texts ...string) *preceptv1.BundleContents {
	x.t.Helper()
	b, contents := x.export(id)
	if res, err := x.replay(b); err != nil || !res.GetSame() {
		x.t.Errorf("%s replays with %v, %v", id, res.GetDifferences(), err)
	}
	for _, text := range texts {
		if text, lacks := strings.CutPrefix(text, "!"); bytes.Contains(record.Encode(b), []byte(text)) == lacks {
			x.t.Errorf("the bundle of %s has %q: %t", id, text, lacks)
		}
	}
	return contents
}

// signAgain is what someone who had stolen the key would do.
func (x exporter) signAgain(b *storedv1.Bundle, origin, secret string) {
	signer, err := checkpoint.NewSigner([]byte(secret), origin)
	x.must(err)
	b.Manifest = ""
	b.Manifest, err = signer.Sign(fmt.Sprintf("precept evidence 1\n%x\n", sha256.Sum256(record.Encode(b))))
	x.must(err)
}

func TestABundleTellsLittleOfOthers(t *testing.T) {
	ids := make([]any, 1200) // two chunks, and too many for the load's entry to list
	for i := range ids {
		ids[i] = fmt.Sprintf("n%04d", i)
	}
	x := exporter{New(t, "2026-06-01").Refunds(ids...), t}
	x.Agent("stranger", "*")
	x.Facts(Order("later"))
	x.Expect(Refund("n0007", 10), Allow)
	released := x.Expect(Refund("n1100", 11), Allow).GetDecisionId()
	_, err := x.ReportOutcome(t.Context(), tenant.Admin(), &preceptv1.ReportOutcomeRequest{DecisionId: released, Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED})
	x.must(err)
	allowed := x.Expect(Refund("n1100", 60), Allow).GetDecisionId()
	denied := x.Expect(Refund("n1100", 61), Deny, "Buyer n1100").GetDecisionId()
	x.Facts(Hold("n1100"))

	x.replays(allowed, "!Buyer") // no rule read the name
	got := x.replays(denied, "Buyer n1100", "60.00 EUR", "!11.00 EUR", "!n0007", "!n1099", "!n1101", "!later", "!stranger")
	if want := (&preceptv1.BundleContents{Packs: 1, Facts: 1, Loads: 1, Decisions: 1, PersonalValues: 2}); !proto.Equal(got, want) {
		t.Errorf("it holds %v, want %v", got, want)
	}
}

func TestPersonalValuesAreDisclosedOnlyWhereTheReplayNeedsThem(t *testing.T) {
	x := exporter{New(t, "2026-06-01"), t}
	x.Pack(`
sources: {erp: {feeds: ["*"]}}
nodes:
  Person: {name: {type: string, personal: true}, phone: {type: string, personal: true}}
edges:
  knows: {from: Person, to: Person, props: {how: {type: string, personal: true}}}
actions:
  note: {effect: reversible, args: {to: Person, text: {type: string, personal: true}, n: int}}`, `
policy: notes
version: 1
permits: [note]
rules:
  - {id: count, when: args.n == 1, require: 'prior(args.to, "note").size() < 9 && args.to.name != "" && args.to.knows.size() > 0'}
  - {id: new, when: args.n == 2, require: '!prior(args.to, "note").exists(d, d.args.text == args.text)'}
  - {id: how, when: args.n == 3, require: 'args.to.edges("knows").all(e, e.how != "")'}`)
	x.Facts(CoverAll, `{"node":"Person/1","props":{"name":"Anna","phone":"5550100"},"source":"erp"}`,
		`{"node":"Person/2","props":{"name":"Bert","phone":"5550101"},"source":"erp"}`,
		`{"edge":"knows","from":"Person/1","to":"Person/2","props":{"how":"from school"},"source":"erp"}`)
	note := func(text string, n int) string {
		return x.Expect(&preceptv1.ValidateActionRequest{Action: "note", ArgsJson: fmt.Sprintf(`{"to":"1","text":%q,"n":%d}`, text, n)}, Allow).GetDecisionId()
	}
	note("Opening", 0)
	x.replays(note("Counted", 1), "Counted", "Anna", "!Opening", "!555010", "!Bert", "!school")
	x.replays(note("Compared", 2), "Opening", "Counted", "!Anna", "!school")
	x.replays(note("Linked", 3), "school", "!Opening", "!Anna", "!Bert")
}

func TestAnApprovalAndItsRedemptionReplay(t *testing.T) {
	x := exporter{New(t, "2026-06-01").Refunds(1), t}
	x.Pack(RefundSchema, "{policy: large, version: 1, restricts: [refund], rules: [{id: large, require: 'args.amount < money(\"50.00 EUR\")', else: review}]}")
	req, bot := Refund(1, 60), x.Agent("bot", "*")
	opened, err := x.ValidateAction(t.Context(), bot, req)
	x.must(err)
	_, err = x.AnswerReview(t.Context(), tenant.Admin(), &preceptv1.AnswerReviewRequest{ReviewId: opened.GetReviewId(), Approve: true})
	x.must(err)
	req.ReviewId, req.WantPermit = opened.GetReviewId(), true
	allowed, err := x.ValidateAction(t.Context(), bot, req)
	x.must(err)
	redeemed, err := x.Redeem(t.Context(), tenant.Admin(), &preceptv1.RedeemRequest{Permit: allowed.GetPermit(), Action: "refund", ArgsJson: req.GetArgsJson()})
	x.must(err)
	if redeemed.GetVerdict() != Allow {
		t.Fatal(redeemed)
	}
	for _, id := range []string{allowed.GetDecisionId(), redeemed.GetDecisionId()} {
		if got := x.replays(id); got.GetDecisions() != 1 {
			t.Errorf("the bundle of %s holds %v, and should have the case", id, got)
		}
	}
}

// alter changes the nth scalar of a message, at any depth, and returns its path, or "" past the last.
func alter(m proto.Message, n int) (path string) {
	_ = protorange.Options{Stable: true}.Range(m.ProtoReflect(), func(p protopath.Values) error {
		last := p.Index(-1)
		var changed protoreflect.Value
		switch v := last.Value.Interface().(type) {
		case []byte:
			v = slices.Clone(v)
			v[len(v)/2] ^= 1
			changed = protoreflect.ValueOfBytes(v)
		case string:
			changed = protoreflect.ValueOfString(v[:len(v)/2] + string(v[len(v)/2]^1) + v[len(v)/2+1:])
		case uint32:
			changed = protoreflect.ValueOfUint32(v * 4)
		case uint64:
			changed = protoreflect.ValueOfUint64(v + 1)
		default:
			return nil
		}
		n--
		if n >= 0 {
			return nil
		}
		p.Index(-2).Value.Message().Set(last.Step.FieldDescriptor(), changed)
		path = p.Path.String()
		return protorange.Terminate
	}, nil)
	return path
}

func TestAnAlteredBundleFails(t *testing.T) {
	x := exporter{New(t, "2026-06-01").Refunds(1, 2, 3), t}
	x.Expect(Refund(2, 60), Allow)
	sound, _ := x.export(x.Expect(Refund(2, 60), Deny).GetDecisionId())
	origin, _, _ := strings.Cut(sound.GetCheckpoint(), "\n")
	n := 0
	for ; ; n++ {
		b := proto.CloneOf(sound)
		path := alter(b, n)
		if path == "" {
			break
		} else if _, err := x.replay(b); err == nil {
			t.Errorf("it opens with another %s", path)
		}
		// The proofs hold by themselves, so not even the key's holder can put another past under the checkpoint.
		x.signAgain(b, origin, CheckpointKey)
		if !strings.HasSuffix(path, "manifest") && !strings.HasSuffix(path, "signer") {
			if _, err := x.replay(b); err == nil {
				t.Errorf("signed again, it opens with another %s", path)
			}
		}
	}
	if n < 25 {
		t.Errorf("only %d fields were tried", n)
	}

	for name, change := range map[string]func(*storedv1.Bundle){
		"the earlier ALLOW": func(b *storedv1.Bundle) { b.Entries = slices.Delete(b.Entries, 2, 3) },
		"its facts":         func(b *storedv1.Bundle) { b.Chunks = nil },
		"its pack":          func(b *storedv1.Bundle) { b.Entries = b.Entries[1:] },
		"its own values":    func(b *storedv1.Bundle) { b.Entries[3].Secrets = nil },
		"any entry":         func(b *storedv1.Bundle) { b.Entries = nil },
	} {
		b := proto.CloneOf(sound)
		change(b)
		if _, err := x.replay(b); err == nil {
			t.Errorf("it opens without %s", name)
		}
		x.signAgain(b, origin, "the key of someone else")
		if _, err := x.replay(b); err == nil {
			t.Errorf("it opens without %s, under another's signature", name)
		}
		x.signAgain(b, origin, CheckpointKey)
		if res, _ := x.replay(b); res.GetSame() {
			t.Errorf("it replays the same without %s", name)
		}
	}
}

func TestAFactThatTheStoreHasChangedIsNotSigned(t *testing.T) {
	x := exporter{New(t, "2026-06-01").Refunds(1), t}
	id := x.Expect(Refund(1, 60), Allow).GetDecisionId()
	for rec, err := range x.Store.Scan(t.Context(), store.Range{From: record.NodeRange("Order/1").From, Limit: 1}) {
		rec.Body = bytes.Replace(rec.Body, []byte("100.00"), []byte("900.00"), 1)
		x.must(err)
		x.must(x.Store.Purge(t.Context(), []string{rec.Key}))
		x.must(x.Store.Stage(t.Context(), []store.Record{rec}))
	}
	if _, err := x.ExportDecision(t.Context(), tenant.Admin(), &preceptv1.ExportDecisionRequest{DecisionId: id}); !strings.Contains(fmt.Sprint(err), "the store is damaged") {
		t.Errorf("got %v", err)
	}
}

func TestAnErasedDecisionStillHasItsProof(t *testing.T) {
	x := exporter{New(t, "2026-06-01").Refunds(1), t}
	id := x.Expect(Refund(1, 200), Deny, "Buyer 1").GetDecisionId()
	_, err := x.Erase(t.Context(), tenant.Admin(), &preceptv1.EraseRequest{Node: "Order/1"})
	x.must(err)
	b, contents := x.export(id)
	if res, err := x.replay(b); err != nil || !audit.LacksErasedData(res) || contents.GetPersonalValues() > 0 {
		t.Errorf("got %v, %v, with %v", res.GetDifferences(), err, contents)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte(" "), len(p))), nil }

func TestWhatIsNoBundleIsRefused(t *testing.T) {
	for want, file := range map[string]io.Reader{
		"larger than 32 MiB":        endless{},
		"is not an evidence bundle": strings.NewReader(`{"format":"precept evidence 1"`),
		"upgrade Precept":           strings.NewReader(`{"format":"precept evidence 2","more":1}`),
		"fields that no bundle has": strings.NewReader(`{"format":"precept evidence 1","verdict":"ALLOW"}`),
		"is not sound":              strings.NewReader(`{"format":"precept evidence 1"}`),
	} {
		if _, err := evidence.Open("b.json", file, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestADecisionThatRestsOnTooMuchIsRefused(t *testing.T) {
	x := exporter{Open(t, InMemory(t), "2026-06-01"), t}
	x.Pack("{sources: {erp: {feeds: ['*']}}, nodes: {Doc: {text: string}}, actions: {read: {effect: read, args: {docs: list<Doc>}}}}",
		"{policy: p, version: 1, permits: [read]}")
	var ids, lines []string
	for i := range 999 {
		lines = append(lines, fmt.Sprintf(`{"node":"Doc/%d","props":{"text":"%s"},"source":"erp"}`, i, strings.Repeat("x", 26000)))
		ids = append(ids, fmt.Sprintf(`"%d"`, i))
	}
	x.Facts(lines...)
	id := x.Expect(&preceptv1.ValidateActionRequest{Action: "read", ArgsJson: `{"docs":[` + strings.Join(ids, ",") + `]}`}, Allow).GetDecisionId()
	if _, err := x.ExportDecision(t.Context(), tenant.Admin(), &preceptv1.ExportDecisionRequest{DecisionId: id}); !strings.Contains(fmt.Sprint(err), "a bundle of 32 MiB") {
		t.Errorf("got %v", err)
	}
}
