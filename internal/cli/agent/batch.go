package agent

import (
	"io"
	"iter"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant/apijson"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	maxBatchRequests = 256
	maxBatchBytes    = 4 << 20
)

// A batch is requests that are sent together, with their line numbers.
type batch struct {
	requests []*preceptv1.ValidateActionRequest
	lines    []int
	bytes    int
}

// A requestLine is a line's request, or the error that ends the file.
type requestLine struct {
	request       *preceptv1.ValidateActionRequest
	number, bytes int
	err           error
}

// batches yields a file's requests in order, and then any error. A batch holds the
// lines that have arrived so far: it never waits for one that is yet to be written.
func batches(name string, r io.Reader) iter.Seq2[batch, error] {
	return func(yield func(batch, error) bool) {
		incoming, done := make(chan requestLine, maxBatchRequests), make(chan struct{})
		defer close(done)
		go readRequests(name, r, incoming, done)
		var b batch
		for line := range incoming {
			if line.err != nil {
				if len(b.requests) == 0 || yield(b, nil) {
					yield(batch{}, line.err)
				}
				return
			}
			b.requests = append(b.requests, line.request)
			b.lines = append(b.lines, line.number)
			b.bytes += line.bytes
			if len(incoming) > 0 && len(b.requests) < maxBatchRequests && b.bytes < maxBatchBytes && !mayFail(line.request) {
				continue
			}
			if !yield(b, nil) {
				return
			}
			b = batch{}
		}
	}
}

// mayFail reports whether a well-formed request can end in an error, as when it reuses an idempotency key.
// Such a request ends its batch, so that nothing after the error is decided.
func mayFail(req *preceptv1.ValidateActionRequest) bool {
	return !req.GetDryRun() && (req.GetIdempotencyKey() != "" || req.GetAt() != nil)
}

func readRequests(name string, r io.Reader, incoming chan<- requestLine, done <-chan struct{}) {
	defer close(incoming)
	for line, err := range input.Lines(name, r) {
		next := requestLine{number: line.Number, bytes: len(line.Text), err: err}
		if err == nil {
			if next.request, err = apijson.UnmarshalLine(line.Text); err != nil {
				next.err = line.Errorf("%v", err)
			}
		}
		select {
		case incoming <- next:
		case <-done:
			return
		}
	}
}
