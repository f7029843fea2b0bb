package checkpoint_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/ledger/checkpoint"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func headOf(t *testing.T, tt *Tenant, earlier uint64) (checkpoint.Checkpoint, *preceptv1.GetCheckpointResponse) {
	res := must(tt.GetCheckpoint(t.Context(), tenant.Admin(), &preceptv1.GetCheckpointRequest{EarlierSize: earlier}))
	return must(checkpoint.Parse(res.GetCheckpoint())), res
}

// Checkpoints are kept for years, so no release may derive another key from the same secret.
func TestASecretAlwaysGivesTheSameKey(t *testing.T) {
	const want = "precept/log/6e340b9cffb37a989ca544e6bb780a2c+4af6d249+AaUVo1X3fZYi/Vvy9fbo/zOWWYUm6QaIHyb14aTCdr+A"
	if got := must(checkpoint.NewSigner([]byte("a secret of some length"), checkpoint.Origin(tlog.RecordHash(nil)))).Key; got != want {
		t.Errorf("got %s", got)
	}
}

func TestACheckpointIsASignedNoteOfThreeLines(t *testing.T) {
	tt := New(t, "2026-06-01").Refunds(1)
	head, res := headOf(t, tt, 0)
	root := must(tt.VerifyLog(t.Context(), tenant.Admin(), nil)).GetHead().GetRoot()
	n := must(note.Open([]byte(res.GetCheckpoint()), note.VerifierList(must(note.NewVerifier(res.GetSigner())))))
	if lines := strings.Split(n.Text, "\n"); len(lines) != 4 || lines[0] != n.Sigs[0].Name || lines[1] != "2" || fmt.Sprintf("%x", head.Root[:]) != root {
		t.Errorf("got %q, for the root %s", res.GetCheckpoint(), root)
	}
	if _, replica := headOf(t, Open(t, tt.Store, "2026-06-02"), 0); !proto.Equal(replica, res) {
		t.Errorf("a replica gives %v, and not %v", replica, res)
	}
	other, theirs := headOf(t, New(t, "2026-06-02").Refunds(1), 0)
	var keys checkpoint.Keys
	if err := keys.Add(theirs.GetSigner()); err != nil || other.Extends(head, nil) == nil {
		t.Errorf("another log passes for this one: %v", err)
	} else if _, err := keys.Open(res.GetCheckpoint(), head.Origin); err == nil {
		t.Error("another log's key verifies this one's checkpoint")
	}
	if _, err := New(t, "2026-06-01").GetCheckpoint(t.Context(), tenant.Admin(), nil); !strings.Contains(fmt.Sprint(err), "the log is empty") {
		t.Errorf("an empty log gave %v", err)
	}
}

func TestOnlyTheOneFormIsRead(t *testing.T) {
	signer, root := must(checkpoint.NewSigner([]byte("secret"), "log")), tlog.RecordHash(nil).String()
	for text, valid := range map[string]bool{
		"log\n7\n" + root + "\n": true, "log\n7\n" + root + "\nan extension\n": true,
		"log\n07\n" + root + "\n": false, "log\n0\n" + root + "\n": false, "log\n-7\n" + root + "\n": false,
		"log\n7\n" + root[4:] + "\n": false, "log\n7\nAAAA" + root + "\n": false, "log\n7\n": false,
	} {
		if _, err := checkpoint.Parse(must(signer.Sign(text))); (err == nil) != valid {
			t.Errorf("%q gave %v", text, err)
		} else if _, err := checkpoint.Parse(text); err == nil {
			t.Errorf("%q is read without a signature", text)
		}
	}
}

func TestEachHeadFollowsFromEveryEarlierOne(t *testing.T) {
	tt := New(t, "2026-06-01").Refunds(1)
	var heads []checkpoint.Checkpoint
	for range 9 {
		tt.Ask(Refund(1, 1))
		head, _ := headOf(t, tt, 0)
		heads = append(heads, head)
		for _, earlier := range heads {
			_, res := headOf(t, tt, earlier.Size)
			if err := head.Extends(earlier, res.GetConsistencyProof()); err != nil {
				t.Errorf("from %d to %d: %v", earlier.Size, head.Size, err)
			}
			earlier.Root[0] ^= 1
			if head.Extends(earlier, res.GetConsistencyProof()) == nil {
				t.Errorf("from %d to %d, another root passes", earlier.Size, head.Size)
			}
		}
	}
}

// change alters the nth field that is set, at any depth, and returns its path, or "" past the last.
func change(m proto.Message, n int) (path string) {
	_ = protorange.Options{Stable: true}.Range(m.ProtoReflect(), func(p protopath.Values) error {
		last := p.Index(-1)
		if last.Step.Kind() != protopath.FieldAccessStep {
			return nil
		}
		n--
		if n >= 0 {
			return nil
		}
		switch within, field := p.Index(-2).Value.Message(), last.Step.FieldDescriptor(); v := last.Value.Interface().(type) {
		case string:
			within.Set(field, protoreflect.ValueOfString(v+"x"))
		case int64:
			within.Set(field, protoreflect.ValueOfInt64(v+1))
		case protoreflect.EnumNumber:
			within.Set(field, protoreflect.ValueOfEnum(v%3+1))
		default:
			within.Clear(field)
		}
		path = p.Path.String()
		return protorange.Terminate
	}, nil)
	return path
}

// The forger has the store, writes every hash anew, and then signs with the log's own key.
func TestARewrittenLogFailsAgainstAnEarlierCheckpoint(t *testing.T) {
	ctx, tt := t.Context(), New(t, "2026-06-01").Refunds(1)
	tt.Agent("bot", "*")
	tt.Expect(Refund(1, 60), Allow)
	tt.Expect(Refund(1, 60), Deny)
	kept, _ := headOf(t, tt, 0)
	tt.Expect(Refund(1, 1), Allow)
	var entries []*storedv1.Entry
	var keys []string
	for owner, err := range record.JoinPersonal(tt.Store.Scan(ctx, store.Prefix(record.EntryPrefix))) {
		e, _, decodeErr := record.DecodeEntry(must(owner, err).Record)
		entries, keys = append(entries, must(e, decodeErr).Entry), append(keys, owner.Key, record.PersonalKey(owner.Key))
	}
	// caught reports whether the server's check and the client's both fail.
	caught := func(forged []*storedv1.Entry) (byServer, byClient bool) {
		var tree ledger.Tree
		var recs []store.Record
		for _, e := range forged {
			body := Encode(e)
			leaf := &storedv1.Leaf{Entry: body, Hashes: tree.Append(tlog.RecordHash(body))}
			recs = append(recs, store.Record{Key: record.EntryKey(tree.Size()), Label: record.LabelEntry, Body: record.Encode(leaf)})
		}
		must(0, tt.Store.Purge(ctx, keys))
		must(0, tt.Store.Stage(ctx, recs))
		var proof [][]byte
		if tree.Size() > kept.Size {
			for _, hash := range must(ledger.ProveConsistency(ctx, tt.Store, tree.Size(), kept.Size)) {
				proof = append(proof, hash[:])
			}
		}
		res := must(audit.Verify(ctx, tt.Store, tree.Size(), &preceptv1.TreeHead{Size: kept.Size, Root: fmt.Sprintf("%x", kept.Root[:])}))
		return len(res.GetFaults()) > 0, checkpoint.Checkpoint{Origin: kept.Origin, Size: tree.Size(), Root: tree.Root()}.Extends(kept, proof) != nil
	}
	if byServer, byClient := caught(entries); byServer || byClient {
		t.Fatal("the forger does not reproduce the log")
	}

	renumbered := func(order ...int) (forged []*storedv1.Entry) {
		for i, from := range order {
			forged = append(forged, proto.CloneOf(entries[from]))
			forged[i].Revision = uint64(i + 1)
		}
		return forged
	}
	forgeries := map[string][]*storedv1.Entry{
		"a dropped entry": renumbered(0, 1, 2, 4, 5), "two entries swapped": renumbered(0, 1, 2, 4, 3, 5),
		"a cut tail": entries[:4], "a cut tail that has grown again": renumbered(0, 1, 2, 3, 5, 5),
	}
	step := 1
	if OnSharedStore() {
		step = 9
	}
	for i := range kept.Size {
		for n := 0; ; n += step {
			forged := slices.Clone(entries)
			forged[i] = proto.CloneOf(entries[i])
			path := change(forged[i], n)
			if path == "" {
				break
			}
			forgeries[fmt.Sprintf("another %s at revision %d", path, i+1)] = forged
		}
	}
	for name, forged := range forgeries {
		if byServer, byClient := caught(forged); !byServer || !byClient {
			t.Errorf("%s is caught by the server: %t, and by the client: %t", name, byServer, byClient)
		}
	}
	if len(forgeries) < 200/step {
		t.Errorf("only %d forgeries were tried", len(forgeries))
	}
}
