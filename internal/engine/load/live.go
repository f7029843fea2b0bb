package load

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"sync/atomic"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A LiveAnswer is a live source's answer on its way into the log, or one that the log has. It goes in with the
// first decision that rests on it, in the same commit. It is safe for concurrent use.
type LiveAnswer struct {
	*graph.Answer
	digestKey string
	unlogged  atomic.Pointer[stagedLoad]
}

// LiveAnswer returns the answer that some facts make up. If the log has the same one, it returns that.
func (l *Loader) LiveAnswer(ctx context.Context, view graph.View, query string, facts []ingest.Fact) (*LiveAnswer, error) {
	a := &LiveAnswer{digestKey: record.DigestKey(digestOfAnswer(query, facts))}
	var err error
	if a.Answer, err = l.loggedAnswer(ctx, a.digestKey); err != nil || a.Answer != nil {
		return a, err
	}
	st := &stagedLoad{load: &storedv1.Load{Id: record.AnswerID(newID(l.Ledger.Now())), File: query}}
	recs := make([]record.WithPersonal, len(facts))
	for i, f := range facts {
		if len(st.chunkFacts) == maxChunkFacts {
			st.closeChunk()
		}
		recs[i] = record.WithPersonal{Record: st.addRecord(f), Personal: f.Personal}
	}
	if err := st.finish("source:" + facts[0].GetSource()); err != nil {
		return nil, err
	}
	a.unlogged.Store(st)
	a.Answer, err = l.Graph.NewAnswer(view.Definitions().Schema, query, recs)
	return a, err
}

// digestOfAnswer identifies an answer by its query and its values. A seal would not do, since its salt is random.
func digestOfAnswer(query string, facts []ingest.Fact) []byte {
	digest := sha256.New()
	_, _ = fmt.Fprintf(digest, "answer %q", query) // a hash never fails
	for _, f := range facts {
		var seals [][]byte
		for _, p := range f.GetProps() {
			seals, p.Seal = append(seals, p.GetSeal()), nil
		}
		_, _ = fmt.Fprintf(digest, "\n%x", record.Encode(f.Fact))
		for i, p := range f.GetProps() {
			p.Seal = seals[i]
		}
		for _, secret := range f.Personal.GetSecrets() {
			_, _ = fmt.Fprintf(digest, " %q", secret.GetValue())
		}
	}
	return digest.Sum(nil)
}

// loggedAnswer returns the answer that a digest's pointer leads to, or nil. An erasure deletes that pointer.
func (l *Loader) loggedAnswer(ctx context.Context, digestKey string) (*graph.Answer, error) {
	recs, err := l.Store.Get(ctx, []string{digestKey})
	if err != nil || len(recs) == 0 {
		return nil, err
	}
	var pointer storedv1.Pointer
	if err := record.Decode(recs[0], &pointer); err != nil {
		return nil, err
	}
	answers, err := l.Graph.StoredAnswers(ctx, pointer.GetLoad())
	if err != nil || answers[0] == nil || answers[0].HasErasedValue() {
		return nil, err
	}
	return answers[0], nil
}

// LiveAnswers are those that one decision rests on.
type LiveAnswers []*LiveAnswer

// PointerKeys returns the keys that [LiveAnswers.AddTo] looks up.
func (all LiveAnswers) PointerKeys() (keys []string) {
	for _, a := range all {
		if st := a.unlogged.Load(); st != nil {
			keys = append(append(keys, a.digestKey, record.CommitKey(a.Load)), st.hashKeyPointers()...)
		}
	}
	return keys
}

// AddTo adds to a batch those that the log lacks. It adds nothing if it fails.
func (all LiveAnswers) AddTo(b *ledger.Batch) (err error) {
	for _, a := range all {
		if st := a.unlogged.Load(); st != nil {
			err = cmp.Or(err, st.checkHashKeys(b.Pointer))
		}
	}
	for _, a := range all {
		st := a.unlogged.Load()
		if err != nil || st == nil || b.Pointer(record.CommitKey(a.Load)) > 0 {
			continue
		}
		e := st.commit(b)
		if b.Pointer(a.digestKey) == 0 {
			b.SetPointer(a.digestKey, e)
		}
	}
	return err
}

// SetLogged notes that a batch to which they were added is durable.
func (all LiveAnswers) SetLogged() {
	for _, a := range all {
		if a.unlogged.Load() != nil {
			a.unlogged.Store(nil)
		}
	}
}
