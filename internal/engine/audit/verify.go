package audit

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const maxFaults = 100

// A verifier checks a log up to its head. It collects faults in its result, and returns an error only if the store fails.
type verifier struct {
	store  store.Store
	head   uint64
	tree   ledger.Tree
	time   int64
	loads  map[string]uint32 // the number of facts of each load in the log, by its commit's key
	result *preceptv1.VerifyLogResponse
}

// Verify checks that a log's entries up to head are in order and hash to its tree, and
// that the facts and personal values are those that the entries commit to. If earlier is
// set, the log must also begin with the entries that it commits to.
func Verify(ctx context.Context, s store.Store, head uint64, earlier *preceptv1.TreeHead) (*preceptv1.VerifyLogResponse, error) {
	v := &verifier{store: s, head: head, loads: map[string]uint32{}, result: &preceptv1.VerifyLogResponse{}}
	for owner, err := range record.JoinPersonal(s.Scan(ctx, record.EntryRange(1, v.head))) {
		if err == nil {
			err = v.checkEntry(ctx, owner)
		}
		if err != nil {
			return nil, err
		}
		if v.tree.Size() == earlier.GetSize() && !strings.EqualFold(v.tree.Head().GetRoot(), earlier.GetRoot()) {
			v.faultf("the first %d entries are not those of the earlier head", earlier.GetSize())
		}
	}
	if expected := max(v.head, earlier.GetSize()); v.tree.Size() < expected {
		v.faultf("the log has %d entries, and should have at least %d", v.tree.Size(), expected)
	}
	v.result.Head = v.tree.Head()
	return v.result, v.checkUnloggedFacts(ctx)
}

func (v *verifier) faultf(format string, args ...any) {
	if len(v.result.GetFaults()) < maxFaults {
		v.result.Faults = append(v.result.Faults, fmt.Sprintf(format, args...))
	}
}

func (v *verifier) checkEntry(ctx context.Context, owner record.WithPersonal) error {
	revision := v.tree.Size() + 1
	e, leaf, err := record.DecodeEntry(owner.Record)
	if err != nil {
		v.faultf("%v", err)
		v.tree.Append(tlog.Hash{})
		return nil
	}
	if e.GetRevision() != revision || owner.Key != record.EntryKey(revision) {
		v.faultf("revision %d: the entry in its place is that of revision %d", revision, e.GetRevision())
	}
	if e.GetTime() < v.time {
		v.faultf("revision %d: its time is before that of the entry before it", revision)
	}
	v.time = e.GetTime()
	if !bytes.Equal(v.tree.Append(e.Hash), leaf.GetHashes()) {
		v.faultf("revision %d: its stored hashes are not those of the entries", revision)
	}
	for _, seal := range record.SealsOf(e) {
		v.checkSeal(owner, seal)
	}
	if e.GetLoad() != nil {
		return v.checkLoad(ctx, e)
	}
	return nil
}

// checkSeal checks a personal value against its seal. A record without its personal values is taken as erased.
func (v *verifier) checkSeal(owner record.WithPersonal, seal []byte) {
	if _, ok := record.Unseal(owner.Personal, seal); !ok && owner.Personal != nil {
		v.faultf("record %q: a personal value is not the one that was sealed", owner.Key)
	}
}

func (v *verifier) checkLoad(ctx context.Context, e *record.Entry) error {
	load := e.GetLoad()
	commit := record.Commit(load, e.GetRevision())
	v.loads[commit.Key] = load.GetFacts()
	stored, err := v.store.Get(ctx, []string{commit.Key})
	if err != nil {
		return err
	} else if len(stored) == 0 || !bytes.Equal(stored[0].Body, commit.Body) {
		v.faultf("revision %d: the record that makes its facts visible is missing or altered", e.GetRevision())
	}
	var chunks []tlog.Hash
	intact := true
	for rec, err := range v.store.Scan(ctx, record.ChunkRange(load.GetId())) {
		var chunk storedv1.Chunk
		var facts []store.Record
		if err == nil && record.Decode(rec, &chunk) == nil {
			facts, err = v.store.Get(ctx, chunk.GetKeys())
		}
		if err != nil {
			return err
		}
		intact = intact && bytes.Equal(rec.Body, record.Chunk(load.GetId(), 0, facts).Body)
		chunks = append(chunks, tlog.RecordHash(rec.Body))
		v.result.Facts += uint64(len(facts))
	}
	if root := record.Root(chunks); !intact || !bytes.Equal(root[:], load.GetRoot()) {
		v.faultf("revision %d: a fact of %s is missing or altered", e.GetRevision(), load.GetFile())
	}
	return nil
}

// checkUnloggedFacts finds facts that are visible although no entry loaded them, and checks the facts' personal values.
func (v *verifier) checkUnloggedFacts(ctx context.Context) error {
	for rec, err := range v.store.Scan(ctx, store.Prefix(record.CommitPrefix)) {
		if err != nil {
			return err
		}
		var commit storedv1.Commit
		if _, logged := v.loads[rec.Key]; !logged && (record.Decode(rec, &commit) != nil || commit.GetRevision() <= v.head) {
			v.faultf("record %q: it makes facts visible that no entry loaded", rec.Key)
		}
	}
	for owner, err := range record.JoinPersonal(v.store.Scan(ctx, store.Prefix(record.FactPrefix))) {
		if err != nil {
			return err
		}
		var f storedv1.Fact
		if err := record.Decode(owner.Record, &f); err != nil {
			v.faultf("%v", err)
		}
		key := record.CommitKey(f.GetLoad())
		if left, logged := v.loads[key]; logged && left == 0 {
			v.faultf("load %q has more facts than its entry pins", key)
		} else if logged {
			v.loads[key]--
		}
		for _, p := range f.GetProps() {
			if p.GetSeal() != nil {
				v.checkSeal(owner, p.GetSeal())
			}
		}
	}
	return nil
}
