package sources

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/engine/load"
)

// A resolvedRead is a read as some definitions have it.
type resolvedRead struct {
	*ingest.LiveRead
	in *graph.Definitions
}

func (s *source) resolve(d *graph.Definitions, name string) (*ingest.LiveRead, error) {
	if last, _ := s.resolved.Load(name); last != nil && last.(resolvedRead).in == d {
		return last.(resolvedRead).LiveRead, nil
	}
	i := slices.IndexFunc(s.Reads, func(r *live.Read) bool { return r.Name == name })
	if i < 0 {
		return nil, &failure{message: "this server's sources file has no read " + name}
	}
	read, err := s.set.ResolveRead(d, s.Source, s.Reads[i], s.set.hashKey)
	if err != nil {
		return nil, &failure{message: "its read " + name + " does not fit the pack", detail: err}
	}
	s.resolved.Store(name, resolvedRead{read, d})
	return read, nil
}

// A failure is why a source gave no answer. Its message goes into the log, and to the agent.
// Its detail may quote a row, and so is only for the operator.
type failure struct {
	message string
	detail  error
}

func (f *failure) Error() string {
	if f.detail == nil {
		return f.message
	}
	return f.message + ": " + f.detail.Error()
}

func (f *failure) Unwrap() error { return f.detail }

// A lastAnswer is what a source last answered to one question. It saves making the same facts of the same rows.
type lastAnswer struct {
	rows   [sha256.Size]byte
	madeAt uint64 // a revision
	answer *load.LiveAnswer
}

// answerOf returns the answer that some rows give. Any error but a [failure] is the store's.
func (s *source) answerOf(ctx context.Context, view graph.View, read *ingest.LiveRead, q graph.Question, rows []byte) (*load.LiveAnswer, error) {
	g, name, digest := s.set.Graph, s.Name+" "+q.Read, sha256.Sum256(rows)
	if last, _ := g.Recall(name, q.Subject).(*lastAnswer); last != nil && last.rows == digest && !view.Outdates(last.madeAt) {
		return last.answer, nil
	}
	facts, err := read.Answer(q, rows)
	if err != nil {
		return nil, &failure{fmt.Sprintf("its answer to %s does not fit the map %s", q.Read, read.Read.Map.GetText()), err}
	}
	query := read.Query
	if read.Get != "" {
		query = "GET " + read.Get
	}
	answer, err := s.set.LiveAnswer(ctx, view, query, facts)
	if err == nil {
		g.Remember(name, q.Subject, &lastAnswer{digest, view.Revision(), answer}, answer.Size())
	}
	return answer, err
}
