package record_test

import (
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

func TestACopyLinksToAtMostAThousandFactsAndSaysSo(t *testing.T) {
	for facts, cut := range map[uint32]any{1000: nil, 1001: true} {
		read := &storedv1.Read{}
		for seq := range facts {
			read.Evidence = append(read.Evidence, uint32(storedv1.Role_ROLE_WINNER), 0, 0, seq)
		}
		prepared, err := record.Prepare(&storedv1.Entry{Kind: &storedv1.Entry_Decision{Decision: &storedv1.Decision{
			Nodes: []string{""}, Loads: [][]byte{{1}}, Reads: []*storedv1.Read{read, read},
		}}})
		if err != nil {
			t.Fatal(err)
		}
		var batch record.WriteBatch
		prepared.AppendTo(&batch, 1, 0, func(tlog.Hash) []byte { return nil })
		if c := record.Model().Copy(batch.Records[0]); len(c.Links) != 1000 || c.Props["reads_cut"] != cut {
			t.Errorf("%d facts gave %d links and %v", facts, len(c.Links), c.Props)
		}
	}
}

func TestACopyHasFreeTextOnlyWhereItCanBeErased(t *testing.T) {
	const args = `{"note":"hello"}`
	for personal, want := range map[bool]any{false: args, true: nil} {
		prepared, err := record.PrepareDecision("bot", &storedv1.Decision{Request: &storedv1.Request{
			Args: &storedv1.Value{Text: args, Personal: personal, FreeText: !personal}, ArgsAfterErasure: `{"note":"(erased)"}`,
		}})
		if err != nil {
			t.Fatal(err)
		}
		var batch record.WriteBatch
		prepared.AppendTo(&batch, 1, 0, func(tlog.Hash) []byte { return nil })
		lasting, beside := record.Model().Copy(batch.Records[0]), record.Model().Copy(batch.Records[1])
		if lasting.Props["args"] != `{"note":"(text)"}` || beside.Props["args"] != want {
			t.Errorf("personal %t: the decision has %v, and its text %v", personal, lasting.Props, beside.Props)
		}
	}
}
