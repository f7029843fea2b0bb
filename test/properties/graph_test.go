package properties

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func fieldsOf(node string) []string {
	outgoing, inverse, _ := edgesOf(node)
	return append(propertyNames(), "", outgoing, inverse)
}

func instant(day int) value.Instant {
	return value.Instant(time.Date(2026, 1, 1+day, 0, 0, 0, 0, time.UTC).UnixMicro())
}

// follow returns a function that gives the latest view of a graph of its own on the tenant's store.
func follow(t sample, tt *tenanttest.Tenant, cacheBytes int) func() graph.View {
	g := graph.New(tt.Store, cacheBytes)
	l, err := ledger.Open(t.Context(), tt.Store, g, instant(0).Time)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return func() graph.View {
		if err := l.CatchUp(t.Context()); err != nil {
			t.Fatal(err)
		}
		return g.Head()
	}
}

func answerOf(r *graph.Reading) answer {
	a := answer{state: unknown}
	if r.KnownPresent() {
		a.state = known
	} else if r.KnownAbsent() {
		a.state = absent
	}
	switch v := r.Value.(type) {
	case nil:
	case *graph.Node:
		a.value = string(v.Ref)
	case []any:
		var refs []string
		for _, member := range v {
			refs = append(refs, string(member.(*graph.Node).Ref))
		}
		a.value = strings.Join(refs, " ")
	default:
		a.value = value.JSON(v)
	}
	return a
}

// A question is a field on a day. With no node, it is a search of the items for that tier.
type question struct {
	node, field string
	day         int
}

// readAll reads every field on every day, judging freshness by one day.
func readAll(t sample, view graph.View, now int) map[question]answer {
	reader, all := view.Reader(t.Context(), instant(now)), map[question]answer{}
	for day := range days {
		for _, ref := range nodes() {
			node := reader.Node(value.Ref(ref)).AtTime(instant(day))
			for _, field := range fieldsOf(ref) {
				if field == "" {
					all[question{ref, field, day}] = answerOf(node.Existence())
				} else {
					all[question{ref, field, day}] = answerOf(node.Read(node.Type.Fields[field]))
				}
			}
		}
	}
	item := reader.Schema().Nodes["Item"]
	for _, tier := range []int64{1, 2} {
		all[question{"", fmt.Sprint(tier), now}] = answerOf(reader.Find(item, item.Fields["tier"], tier))
	}
	if reader.Err() != nil {
		t.Fatal(reader.Err())
	}
	return all
}

// differences lists, in order, where the answers are not the wanted ones.
func differences(got map[question]answer, want func(question) answer) string {
	var all []string
	for q, a := range got {
		if w := want(q); a != w {
			all = append(all, fmt.Sprintf("%s.%s on %s: got %v, want %v", q.node, q.field, date(q.day), a, w))
		}
	}
	slices.Sort(all)
	return strings.Join(all, "\n")
}

// history reads every field on one day through the API, which shows no members of an incomplete list as known.
func history(t sample, tt *tenanttest.Tenant, revision uint64, day int) map[question]answer {
	all := map[question]answer{}
	for _, node := range nodes() {
		res, err := tt.GetNodeHistory(t.Context(), tenant.Admin(), &preceptv1.GetNodeHistoryRequest{Node: node, Revision: revision, At: tenanttest.Time(t, date(day))})
		if err != nil && !errors.Is(err, audit.ErrNotFound) {
			t.Fatal(err)
		}
		for _, r := range res.GetFields() {
			a := answer{state: strings.ToLower(strings.TrimPrefix(r.GetState().String(), "READING_STATE_"))}
			if a.state == known && r.GetField() != "" {
				a.value = strings.NewReplacer("[", "", "]", "", ",", "").Replace(r.GetValue())
			}
			if slices.Contains(fieldsOf(node), r.GetField()) {
				all[question{node, r.GetField(), day}] = a
			}
		}
	}
	return all
}

func TestTheGraphEqualsTheNaiveModel(t *testing.T) {
	check(t, []string{
		"dispute", "stale winner", "outranked value", "null", "known list with members", "unknown list with members",
		"edge to a node that is gone", "outranked edge", "edge under a stale cover", "parallel edges", "repeat",
	}, func(t sample) {
		s := t.schemaSpec()
		tt := s.open(t)
		head := follow(t, tt, pick(t, 1, 4000, 1<<20))
		var loads [][]line
		var revisions []uint64
		for _, load := range t.loads(s, 7) {
			if len(loads) > 0 && t.chance(5) {
				load = pick(t, loads...)
			}
			repeat := slices.ContainsFunc(loads, func(old []line) bool { return slices.Equal(texts(old), texts(load)) })
			report := tt.Facts(texts(load)...)
			if report.GetSkipped() != repeat {
				t.Fatalf("skipped is %t for the last of\n%s", !repeat, describe(s, append(loads, load)))
			} else if repeat {
				t.reached["repeat"]++
				continue
			}
			loads, revisions = append(loads, load), append(revisions, report.GetRevision())
			readAll(t, head(), 0) // fills the cache, for the next load to outdate
		}
		for i, revision := range revisions {
			m := replay(s, loads[:i+1])
			for _, now := range []int{t.below(days), days - 1} {
				if diff := differences(readAll(t, head().At(revision), now), func(q question) answer {
					if q.node == "" {
						return modelAt{m, q.day, now, t.reached}.find(q.field)
					}
					return modelAt{m, q.day, now, t.reached}.read(q.node, q.field)
				}); diff != "" {
					t.Fatalf("after load %d, with now %s:\n%s\n%s", i+1, date(now), diff, describe(s, loads))
				}
			}
			day := t.below(days)
			if diff := differences(history(t, tt, revision, day), func(q question) answer {
				a := modelAt{m, day, day, t.reached}.read(q.node, q.field)
				if a.state == unknown {
					a.value = ""
				}
				return a
			}); diff != "" {
				t.Fatalf("the history after load %d:\n%s\n%s", i+1, diff, describe(s, loads))
			}
		}
	})
}

func TestLoadsWithDistinctAsOfsCommute(t *testing.T) {
	check(t, []string{"reordered"}, func(t sample) {
		s := t.schemaSpec()
		var loads [][]line
		for i, load := range t.loads(s, days-2) {
			for j := range load {
				load[j].asOf = i + 1
			}
			if isValidLoad(s, load) {
				loads = append(loads, load)
			}
		}
		shuffled := rapid.Permutation(loads).Draw(t.rapid, "order")
		if describe(s, shuffled) != describe(s, loads) {
			t.reached["reordered"]++
		}
		now := t.below(days)
		graphOf := func(loads [][]line) map[question]answer {
			tt := s.open(t)
			for _, load := range loads {
				tt.Facts(texts(load)...)
			}
			return readAll(t, follow(t, tt, 1<<20)(), now)
		}
		inOrder := graphOf(loads)
		if diff := differences(graphOf(shuffled), func(q question) answer { return inOrder[q] }); diff != "" {
			t.Fatalf("with now %s:\n%s\n%s", date(now), diff, describe(s, shuffled))
		}
	})
}
