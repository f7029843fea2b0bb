package record

import (
	"context"
	"encoding/hex"
	"iter"
	"slices"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A heartbeat is a load whose covers lines all repeat earlier ones with a later as_of. The repeats of one line are a run.
// A process reads only the first and the last of each run as it starts. Links find any other, by its revision or its as_of.

// IsHeartbeat reports whether a load is a heartbeat. It may have other facts too.
func IsHeartbeat(l *storedv1.Load) bool { return len(l.GetRuns()) > 0 }

func runByRevision(run []byte) string { return runPrefix + hex.EncodeToString(run) }

func runByAsOf(run []byte) string { return runByRevision(run) + "/as_of" }

func loadLinks(l *storedv1.Load, order string) (links []store.Link) {
	if len(l.GetCovers()) > 0 && !IsHeartbeat(l) || l.GetStartsRun() || len(l.GetLatestAsOf()) > 0 {
		links = append(links, store.Link{Type: LinkConfig, To: TenantTarget, Order: order})
	}
	for _, span := range l.GetSources() {
		links = append(links, store.Link{Type: LinkHasFactsOf, To: SourceTarget(span.GetSource()), Order: order})
	}
	for run, line := range RunLines(l) {
		links = append(links,
			store.Link{Type: linkRepeats, To: runByRevision([]byte(run)), Order: order},
			store.Link{Type: linkRepeats, To: runByAsOf([]byte(run)), Order: Order(uint64(line.GetAsOf())) + order})
	}
	return links
}

// RunLines yields a heartbeat's covers lines, each with the id of its run.
func RunLines(l *storedv1.Load) iter.Seq2[string, *storedv1.Fact] {
	return func(yield func(string, *storedv1.Fact) bool) {
		for i := range min(len(l.GetRuns()), len(l.GetCovers())) {
			if !yield(string(l.GetRuns()[i]), l.GetCovers()[i]) {
				return
			}
		}
	}
}

// LastOfRun returns a run's last entry up to a revision, or nil.
func LastOfRun(ctx context.Context, s store.Store, run string, revision uint64) (*Entry, error) {
	return lastRepeat(ctx, s, runByRevision([]byte(run)), revision)
}

// LastOfRunAsOf returns a run's last entry whose line is dated no later than a time, or nil. No line of a run is dated before 1970.
func LastOfRunAsOf(ctx context.Context, s store.Store, run string, asOf int64) (*Entry, error) {
	return lastRepeat(ctx, s, runByAsOf([]byte(run)), uint64(asOf))
}

func lastRepeat(ctx context.Context, s store.Store, target string, upTo uint64) (*Entry, error) {
	for rec, err := range s.Linked(ctx, linkRepeats, target, store.Range{To: Order(upTo + 1), Reverse: true, Limit: 1}) {
		if err != nil {
			return nil, err
		}
		e, _, err := DecodeEntry(rec)
		return e, err
	}
	return nil, nil
}

// LastHeartbeats returns the last entry, up to a revision, of each run that starts among some entries. It leaves out those among them.
func LastHeartbeats(ctx context.Context, s store.Store, entries []*Entry, revision uint64) (last []*Entry, _ error) {
	isKnown, isFound := map[uint64]bool{}, map[string]bool{}
	for _, e := range entries {
		isKnown[e.GetRevision()] = true
	}
	for _, e := range slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool { return !e.GetLoad().GetStartsRun() }) {
		for run := range RunLines(e.GetLoad()) {
			if isFound[run] {
				continue
			}
			isFound[run] = true
			end, err := LastOfRun(ctx, s, run, revision)
			if err != nil {
				return nil, err
			} else if end != nil && !isKnown[end.GetRevision()] {
				isKnown[end.GetRevision()] = true
				last = append(last, end)
			}
		}
	}
	return last, nil
}
