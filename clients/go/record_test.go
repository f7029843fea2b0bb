package precept_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/internal/test/rig"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestEachClientFindsTheSameRecords(t *testing.T) {
	text, err := os.ReadFile("../testdata/records.json")
	rig.Check(t, err)
	var vectors []struct {
		Name, Path, Record string
		Result             any
	}
	rig.Check(t, json.NewDecoder(bytes.NewReader(text)).Decode(&vectors))
	for _, v := range vectors {
		if got := precept.RecordIn(v.Result, v.Path); got != v.Record {
			t.Errorf("%s: got %q, want %q", v.Name, got, v.Record)
		}
	}
}

func TestARecordIsFoundInGoValues(t *testing.T) {
	type Base struct{ ID uint64 }
	type tagged struct {
		ID     string `json:"-"`
		Number *int64 `json:"id,omitempty"`
	}
	type embedding struct {
		*Base
		Done chan bool
	}
	for _, c := range []struct {
		result any
		want   string
	}{
		{&tagged{"no", new(int64(9007199254740993))}, "9007199254740993"}, {tagged{ID: "no"}, ""}, {(*tagged)(nil), ""},
		{embedding{Base: &Base{1 << 63}}, "9223372036854775808"}, {embedding{}, ""}, {struct{ id string }{"no"}, ""},
		{map[string]float64{"id": 1 << 53}, ""}, {map[string]string{"id": "\xff"}, ""}, {map[int]string{0: "no"}, ""},
		{map[string]any{"id": netip.MustParseAddr("10.0.0.1")}, "10.0.0.1"},
		{[]byte(`{"id":"a"}`), "a"}, {json.RawMessage(`{"id":"a"}`), "a"}, {new(`{"id":"a"}`), "a"},
	} {
		if got := precept.RecordIn(c.result, "id"); got != c.want {
			t.Errorf("%#v: got %q, want %q", c.result, got, c.want)
		}
	}
}

type issued struct {
	Receipt map[string]string `json:"receipt"`
}

func TestASuccessIsReportedWithWhateverRecordIsGood(t *testing.T) {
	k := newCashier(t)
	for i, c := range []struct{ returned, given, cost, want, wantCost string }{
		{returned: "r1", want: "r1"},
		{returned: "r1", given: "mine", want: "mine"},
		{returned: "r1", cost: "a lot", want: "r1"},
		{returned: "r\n1", cost: "1 USD", wantCost: "1 USD"},
		{returned: "r1", given: strings.Repeat("x", 5<<20)},
		{},
	} {
		var decisionID string
		got, err := precept.Guard(k.Client(), "issue", func(ctx context.Context, _ map[string]string) (issued, error) {
			decisionID = precept.DecisionID(ctx)
			precept.Produced(ctx, c.given, c.cost)
			return issued{map[string]string{"id": c.returned}}, nil
		}, precept.Meet("redact", precept.Redact()))(t.Context(), map[string]string{"duty": "hide the id"})
		rig.Check(t, err)
		d := k.Decisions()[i]
		if o := d.GetOutcomes(); len(o) != 1 || o[0].GetRecord() != c.want || (o[0].GetCost() == "") != (c.wantCost == "") {
			t.Errorf("case %d: the outcomes are %v", i, o)
		}
		if len(got.Receipt) > 0 || decisionID != d.GetDecisionId() {
			t.Errorf("case %d: got %v under the decision %q", i, got, decisionID)
		}
	}
}

func TestAToolDoesNotStartAfterItsTime(t *testing.T) {
	k := newCashier(t)
	k.Server = server.Faulty(t, "ValidateAction", func(_ context.Context, forward func() ([]byte, error)) ([]byte, error) {
		answer, err := forward()
		if err != nil {
			return nil, err
		}
		late := &preceptv1.ValidateActionResponse{Execution: &preceptv1.Execution{TimeLeft: durationpb.New(-time.Second)}}
		return proto.MarshalOptions{}.MarshalAppend(answer, late)
	})
	refused(t, k.pay(1), "its ALLOW ran out before it could start")
	k.ExecutorToken = ""
	refused(t, k.pay(1), "its ALLOW ran out before it could start")
	k.ran(0)
	k.Expect("ALLOW FAILED, ALLOW")
}
