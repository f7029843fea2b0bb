package main

import (
	"io"
	"iter"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant/apijson"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	batchRequests = 256
	batchBytes    = 4 << 20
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

// batches yields a file's requests in order, and then any error. A batch is
// what has arrived so far: none waits for a line that is yet to be written.
func batches(name string, r io.Reader) iter.Seq2[batch, error] {
	return func(yield func(batch, error) bool) {
		arrived, done := make(chan requestLine, batchRequests), make(chan struct{})
		defer close(done)
		go readRequests(name, r, arrived, done)
		var b batch
		for line := range arrived {
			if line.err != nil {
				if len(b.requests) == 0 || yield(b, nil) {
					yield(batch{}, line.err)
				}
				return
			}
			b.requests, b.lines, b.bytes = append(b.requests, line.request), append(b.lines, line.number), b.bytes+line.bytes
			if len(arrived) > 0 && len(b.requests) < batchRequests && b.bytes < batchBytes && !mayBeRefused(line.request) {
				continue
			}
			if !yield(b, nil) {
				return
			}
			b = batch{}
		}
	}
}

// mayBeRefused reports whether a well-formed request can well end in an error.
// Such a one ends its batch, so that nothing after the error is decided.
func mayBeRefused(req *preceptv1.ValidateActionRequest) bool {
	return !req.GetDryRun() && (req.GetIdempotencyKey() != "" || req.GetAt() != nil)
}

func readRequests(name string, r io.Reader, arrived chan<- requestLine, done <-chan struct{}) {
	defer close(arrived)
	for line, err := range input.Lines(name, r) {
		next := requestLine{number: line.Number, bytes: len(line.Text), err: err}
		if err == nil {
			if next.request, err = apijson.UnmarshalLine(line.Text); err != nil {
				next.err = line.Errorf("%v", err)
			}
		}
		select {
		case arrived <- next:
		case <-done:
			return
		}
	}
}
