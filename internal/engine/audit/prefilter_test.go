package audit_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A readCounter counts what searches read. It can show the log's loads as format 5 wrote them, without their sources.
type readCounter struct {
	store.Store
	hidesSources                bool
	decisions, facts, nodeScans int
}

func (c *readCounter) Get(ctx context.Context, keys []string) ([]store.Record, error) {
	if len(keys) > 0 && strings.HasPrefix(keys[0], record.FactPrefix) {
		c.facts += len(keys)
	}
	return c.Store.Get(ctx, keys)
}

func (c *readCounter) Scan(ctx context.Context, ranges ...store.Range) iter.Seq2[store.Record, error] {
	if strings.HasPrefix(ranges[0].From, record.FactPrefix) {
		c.nodeScans++
	}
	return func(yield func(store.Record, error) bool) {
		for rec, err := range c.Store.Scan(ctx, ranges...) {
			if rec.Label == record.LabelDecision {
				c.decisions++
			} else if e, _, decodeErr := record.DecodeEntry(rec); c.hidesSources && rec.Label == record.LabelEntry && decodeErr == nil && e.GetLoad() != nil {
				e.GetLoad().Sources = nil
				rec.Body = record.Encode(&storedv1.Leaf{Entry: record.Encode(e.Entry)})
			}
			if !yield(rec, err) {
				return
			}
		}
	}
}

func TestASearchReadsLittleOfWhatCannotMatch(t *testing.T) {
	const decisions = 60
	tt := New(t, "2026-03-10")
	feeds := ": {rank: 9, feeds: [Order.delivered_on]}, "
	tt.Pack(strings.Replace(ReturnsSchema, "sources: {", "sources: {idle"+feeds+"unread"+feeds+"late"+feeds, 1), Returns(1, "always", 30))
	delivered := func(order int, source string) string {
		return fmt.Sprintf(`{"node":"Order/%d","props":{"delivered_on":"2026-03-02"},"valid_from":"always","source":%q}`, order, source)
	}
	tt.Facts(Delivered(1, "2026-03-01"), delivered(8, "unread"), Delivered(2, "2026-03-01"))
	tt.Facts(delivered(9, "unread")) // revision 3
	for i := range decisions {
		tt.Ask(Refund(1+i%2, 1))
	}
	tt.Facts(delivered(1, "late"))
	tt.Ask(Refund(1, 1)) // 65

	type work struct{ decisions, facts int } // the most records of each kind that a search may read
	const all = decisions + 1
	for _, c := range []struct {
		on           *preceptv1.Reliance
		want         string
		now, format5 work
	}{
		{&preceptv1.Reliance{Source: "idle"}, "[]", work{}, work{all, 3}},
		{&preceptv1.Reliance{Source: "unread"}, "[]", work{all, 0}, work{all, 3}},
		{&preceptv1.Reliance{Source: "late"}, "[65]", work{1, 1}, work{all, 3}},
		{&preceptv1.Reliance{Revision: 3}, "[]", work{all, 0}, work{all, 0}},
		{&preceptv1.Reliance{Revision: 1}, "[]", work{}, work{}},
		{&preceptv1.Reliance{Revision: 3, Source: "late"}, "[]", work{}, work{all, 0}},
		{&preceptv1.Reliance{Node: "Order/8"}, "[]", work{all, 0}, work{all, 0}},
	} {
		for _, isFormat5 := range []bool{false, true} {
			s := &readCounter{Store: tt.Store}
			replica := Open(t, s, "2026-03-10")
			*s = readCounter{Store: tt.Store, hidesSources: isFormat5}
			res, err := replica.ListDecisions(t.Context(), tenant.Admin(), &preceptv1.ListDecisionsRequest{ReliedOn: c.on})
			most := map[bool]work{false: c.now, true: c.format5}[isFormat5]
			if got := revisions(res.GetDecisions()); err != nil || got != c.want || res.GetNextPageToken() != "" {
				t.Errorf("%v, format 5 %t: got %s, %v; want %s", c.on, isFormat5, got, err, c.want)
			} else if s.decisions > most.decisions || s.facts > most.facts || c.want == "[]" && s.nodeScans > 0 {
				t.Errorf("%v, format 5 %t: it read %d decisions and %d facts, and fetched nodes %d times", c.on, isFormat5, s.decisions, s.facts, s.nodeScans)
			}
		}
	}
}
