package record_test

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/precept-graph/precept/internal/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// fill gives each of a message's fields a value of its own, too long for one byte.
func fill(t *testing.T, m protoreflect.Message) {
	for i := range m.Descriptor().Fields().Len() {
		f := m.Descriptor().Fields().Get(i)
		var v protoreflect.Value
		switch n := 300 + int(f.Number()); f.Kind() {
		case protoreflect.StringKind:
			v = protoreflect.ValueOfString(strings.Repeat("é", n))
		case protoreflect.Uint32Kind:
			v = protoreflect.ValueOfUint32(uint32(n))
		case protoreflect.Int64Kind:
			v = protoreflect.ValueOfInt64(int64(-n))
		case protoreflect.EnumKind:
			v = protoreflect.ValueOfEnum(f.Enum().Values().Get(1).Number())
		case protoreflect.MessageKind:
			if v = m.NewField(f); f.IsList() {
				v = v.List().NewElement()
			}
			fill(t, v.Message())
		default:
			t.Fatalf("%s is of a new kind; encode it in Reads.Add, and give it a value here", f.FullName())
		}
		if !f.IsList() {
			m.Set(f, v)
			continue
		}
		m.Mutable(f).List().Append(v)
		m.Mutable(f).List().Append(v)
	}
}

func TestEveryFieldOfAReadIsEncodedAsProtobufDoes(t *testing.T) {
	full := &storedv1.Read{}
	fill(t, full.ProtoReflect())
	for _, read := range []*storedv1.Read{full, {}, {At: new(int64(0))}, {Paths: []*storedv1.Path{{}}}} {
		var reads record.Reads
		if err := reads.Add(read, read.GetEvidence()); err != nil {
			t.Fatal(err)
		}
		reads.AddLoad("\x00\xff")
		want := &storedv1.Decision{Reads: []*storedv1.Read{read}, Loads: [][]byte{{0, 0xff}}}
		if !bytes.Equal(reads, record.Encode(want)) {
			t.Errorf("Reads.Add loses or changes some of %v", read)
		}
	}
}

func TestNoTextIsEncodedThatCouldNotBeReadBack(t *testing.T) {
	const bad = "\xff"
	reads := []*storedv1.Read{{Paths: []*storedv1.Path{{Text: bad}}}}
	fields := reads[0].ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		if f, read := fields.Get(i), (&storedv1.Read{}); f.Kind() == protoreflect.StringKind {
			read.ProtoReflect().Set(f, protoreflect.ValueOfString(bad))
			reads = append(reads, read)
		}
	}
	for _, read := range reads {
		if err := new(record.Reads).Add(read, nil); err == nil {
			t.Errorf("%v was encoded", read)
		}
	}
	if _, err := record.DraftDecision(bad, &storedv1.Decision{}, nil); err == nil {
		t.Error("the actor was encoded")
	}
}

func TestAPlacedDecisionIsTheOneThatIsReadBack(t *testing.T) {
	read := &storedv1.Read{Node: 1, Field: "total", Evidence: []uint32{1, 1, 0, 7}}
	var reads record.Reads
	if err := reads.Add(read, read.GetEvidence()); err != nil {
		t.Fatal(err)
	}
	reads.AddLoad("load")
	draft, err := record.DraftDecision("bot", &storedv1.Decision{Verdict: storedv1.Verdict_VERDICT_DENY, Nodes: []string{"", "Order/1"}}, reads)
	if err != nil {
		t.Fatal(err)
	}
	recs, placed := draft.Place(nil, 300, -1, func(b []byte, h tlog.Hash) []byte { return append(b, h[:]...) })
	stored, _, err := record.DecodeEntry(recs[0])
	if err != nil {
		t.Fatal(err)
	}
	whole, err := placed.Whole()
	if err != nil || !proto.Equal(whole.Entry, stored.Entry) || whole.Hash != stored.Hash || !proto.Equal(stored.GetDecision().GetReads()[0], read) {
		t.Errorf("placed %v, %v; read back %v", whole, err, stored)
	}
}
