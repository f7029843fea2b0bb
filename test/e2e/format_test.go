package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// testdata/format1 is a data folder in the first stored format, with the example
// refunds pack and decisions of each kind. It is never written again: every release must open it.
func TestTheFirstFormatOpensVerifiesAndReplays(t *testing.T) {
	t.Parallel()
	const head = "16:381ac7d0d4a9f232a9f740be425f36fefb7a76a5835d1f5643036a97025dc72c"
	data := t.TempDir()
	if err := os.CopyFS(data, os.DirFS("testdata/format1")); err != nil {
		t.Fatal(err)
	}
	old := start(t, storage{"--data", data})
	file, where := filepath.Join(t.TempDir(), "backup"), newStorage(t)
	old.must("backup", file)
	if o := run(t, "", append([]string{"restore", file}, where...)...); o.status != 0 {
		t.Fatal(o.stderr)
	}

	for _, s := range []*server{old, start(t, where)} {
		s.must("verify", "--against", head)
		list, err := s.ListDecisions(t.Context(), &preceptv1.ListDecisionsRequest{})
		if err != nil || len(list.GetDecisions()) != 11 {
			t.Fatalf("got %d decisions, %v", len(list.GetDecisions()), err)
		}
		for _, d := range list.GetDecisions() {
			s.must("replay", d.GetDecisionId())
		}
		// Two refunds of 40.00 EUR still count, and the first is still bound to its key.
		req := refund(1501, "40.00 EUR")
		req.Principal = "Customer/15"
		for key, want := range map[string]preceptv1.Verdict{"first": allow, "new": deny} {
			req.IdempotencyKey = key
			if res, err := s.ValidateAction(t.Context(), req); err != nil || res.GetVerdict() != want {
				t.Errorf("the key %q gave %v, %v", key, res.GetVerdict(), err)
			}
		}
	}
}
