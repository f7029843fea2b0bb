package record_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// fill gives each of a message's fields a value of its own, too long for one byte.
func fill(t *testing.T, m protoreflect.Message) {
	for i := range m.Descriptor().Fields().Len() {
		f := m.Descriptor().Fields().Get(i)
		var v protoreflect.Value
		n := 300 + int(f.Number())
		switch f.Kind() {
		case protoreflect.StringKind:
			v = protoreflect.ValueOfString(strings.Repeat("é", n))
		case protoreflect.Uint32Kind:
			v = protoreflect.ValueOfUint32(uint32(n))
		case protoreflect.Uint64Kind:
			v = protoreflect.ValueOfUint64(uint64(n) << 40)
		case protoreflect.BoolKind:
			v = protoreflect.ValueOfBool(true)
		case protoreflect.BytesKind:
			v = protoreflect.ValueOfBytes(bytes.Repeat([]byte{0xff}, n))
		case protoreflect.Int64Kind:
			v = protoreflect.ValueOfInt64(int64(-n))
		case protoreflect.EnumKind:
			v = protoreflect.ValueOfEnum(f.Enum().Values().Get(1).Number())
		case protoreflect.MessageKind:
			v = m.NewField(f)
			if f.IsList() {
				v = v.List().NewElement()
			}
			fill(t, v.Message())
		default:
			t.Fatalf("%s is of a new kind; give it a value here", f.FullName())
		}
		if !f.IsList() {
			m.Set(f, v)
			continue
		}
		m.Mutable(f).List().Append(v)
		m.Mutable(f).List().Append(v)
	}
}

func TestNoTextIsEncodedThatCouldNotBeReadBack(t *testing.T) {
	const bad = "\xff"
	reads := []*storedv1.Read{{Paths: []*storedv1.Path{{Text: bad}}}}
	fields := reads[0].ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		if f := fields.Get(i); f.Kind() == protoreflect.StringKind {
			read := &storedv1.Read{}
			read.ProtoReflect().Set(f, protoreflect.ValueOfString(bad))
			reads = append(reads, read)
		}
	}
	for _, read := range reads {
		if _, err := record.PrepareDecision("bot", &storedv1.Decision{Reads: []*storedv1.Read{read}}); err == nil {
			t.Errorf("%v was encoded", read)
		}
	}
	if _, err := record.PrepareDecision(bad, &storedv1.Decision{}); err == nil {
		t.Error("the actor was encoded")
	}
	for _, d := range []*storedv1.Decision{
		{About: []string{bad}}, {Reasons: []*storedv1.Reason{{Policy: bad}, {}}}, {Request: &storedv1.Request{Args: &storedv1.Value{Text: bad}}},
		{Request: &storedv1.Request{Args: &storedv1.Value{Text: bad, Personal: true}}},
	} {
		if _, err := record.PrepareDecision("bot", d); err == nil {
			t.Errorf("%v was encoded", d)
		}
	}
}

func TestAnAppendedDecisionIsTheOneThatIsReadBack(t *testing.T) {
	read := &storedv1.Read{Node: 1, Field: "total", Evidence: []uint32{1, 1, 0, 7}}
	prepared, err := record.PrepareDecision("bot", &storedv1.Decision{
		Verdict: storedv1.Verdict_VERDICT_DENY, Nodes: []string{"", "Order/1"}, Reads: []*storedv1.Read{read}, Loads: [][]byte{[]byte("load")},
	})
	if err != nil {
		t.Fatal(err)
	}
	// A batch that is built again appends its entries again, and the store may still have the first.
	var batch record.WriteBatch
	var appended []*record.Entry
	for i, revision := range []uint64{300, 1<<63 + 1, 2} {
		appended = append(appended, prepared.AppendTo(&batch, revision, -1, func(h tlog.Hash) []byte { return bytes.Repeat(h[:], 1+4*i) }))
	}
	for i, rec := range batch.Records {
		stored, leaf, err := record.DecodeEntry(rec)
		whole, wholeErr := appended[i].Full()
		if err != nil || wholeErr != nil {
			t.Fatal(err, wholeErr)
		}
		if !proto.Equal(whole.Entry, stored.Entry) || appended[i].ID() != stored.ID() || !proto.Equal(stored.GetDecision().GetReads()[0], read) ||
			len(leaf.GetHashes()) != (1+4*i)*tlog.HashSize {
			t.Errorf("appended %v; read back %v", whole, stored)
		}
	}
}

func TestEveryFieldOfADecisionIsEncodedAsProtobufDoes(t *testing.T) {
	full := &storedv1.Decision{}
	fill(t, full.ProtoReflect())
	for v := range record.SealedValues(full) {
		v.Personal, v.FreeText = false, false
	}
	for _, o := range full.GetObligations() {
		o.FreeText = false
	}
	full.Request.Args.Seal, full.Request.IdempotencyKey = nil, ""
	bare := &storedv1.Decision{
		Request: &storedv1.Request{Args: &storedv1.Value{}}, Caller: &storedv1.Caller{Actions: []string{""}}, Nodes: []string{""},
		Policies: []*storedv1.PolicyResult{{Clock: new(int64(0)), Versions: []*storedv1.VersionResult{{Rules: []*storedv1.RuleResult{{}}}}}},
	}
	for _, d := range []*storedv1.Decision{full, bare, {}} {
		prepared, err := record.PrepareDecision("bot", d)
		if err != nil {
			t.Fatal(err)
		}
		var batch record.WriteBatch
		prepared.AppendTo(&batch, 1, 2, func(tlog.Hash) []byte { return nil })
		want := record.Encode(&storedv1.Entry{Revision: 1, Time: 2, Actor: "bot", Kind: &storedv1.Entry_Decision{Decision: d}})
		if _, leaf, err := record.DecodeEntry(batch.Records[0]); err != nil || !bytes.Equal(leaf.GetEntry(), want) {
			t.Errorf("PrepareDecision loses or changes some of %.300v: %v", d, err)
		}
	}
}

func TestASummaryHasAllButTheTraceAndKeepsEveryText(t *testing.T) {
	d := &storedv1.Decision{}
	fill(t, d.ProtoReflect())
	prepared, err := record.PrepareDecision("bot", d)
	if err != nil {
		t.Fatal(err)
	}
	got := proto.CloneOf(prepared.Decision())
	if texts, want := slices.Collect(record.SealedValues(prepared.Decision())), slices.Collect(record.SealedValues(d)); !slices.Equal(texts, want) {
		t.Errorf("it has %d of the %d texts", len(texts), len(want))
	}
	got.Policies, got.Shadow.Policies, got.Nodes, got.Reads, got.Loads = d.GetPolicies(), d.GetShadow().GetPolicies(), d.GetNodes(), d.GetReads(), d.GetLoads()
	if !proto.Equal(got, d) {
		t.Error("it lacks a field; add it to summarize")
	}
}

func TestAnOutcomesKeyIsSpeltAsItIsStored(t *testing.T) {
	if got := record.OutcomeKey(7, storedv1.OutcomeStatus_OUTCOME_STATUS_UNDONE); got != "g/0000000000000007/FATE_UNDONE" {
		t.Errorf("got %s", got)
	}
}
