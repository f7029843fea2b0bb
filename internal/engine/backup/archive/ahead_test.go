package archive_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

// largeLoad has four chunks, of which three are copied ahead. The first has the buyer of order 7.
func largeLoad() []string {
	lines := []string{`{"node":"Order/7","props":{"buyer":"Ada Quill"},"valid_from":"always","as_of":"2026-01-01","source":"erp"}`}
	for i := range 3000 {
		lines = append(lines, fmt.Sprintf(`{"node":"Order/n%d","props":{"total":"1.00 EUR"},"as_of":"2026-01-01","source":"erp"}`, i))
	}
	return lines
}

// onceAt runs something before the first write of a file with a text in its name.
func (s *site) onceAt(text string, do func()) {
	s.beforeWrite(func(name string) error {
		if strings.Contains(name, text) {
			s.mend()
			do()
		}
		return nil
	})
}

func (s *site) bytesIn(folder string) (n int) {
	for _, data := range s.files(folder) {
		n += len(data)
	}
	return n
}

func TestALargeLoadIsCopiedBeforeItsCommit(t *testing.T) {
	s := newSite(t)
	tt := s.serve(NewStore(t), monday).Refunds(1)
	other := s.serve(tt.Store, monday)
	before := headOf(t, tt.Store)
	s.onceAt("parts/000/000/000/002", func() { // meanwhile the log is copied, and the parts are left alone
		refund(other, 1, "meanwhile", 1)
		sync(t, other)
	})
	tt.SetClock(tuesday)
	tt.Facts(largeLoad()...)
	refund(tt, 1, "after", 1)
	copied := s.bytesIn("copies")
	sync(t, other)
	if rest := s.bytesIn("copies") - copied; rest > copied/10 || len(s.files("ahead")) > 0 {
		t.Errorf("%d bytes were copied before the commit, and %d after", copied, rest)
	}
	s.restoresAs(tt.Store)
	if to, size := s.restore(0, monday, thursday); size != before+1 || holds(t, to, "Order/n1") {
		t.Errorf("a restore to before the load has %d entries, or has its facts", size)
	}
	eraseAda(t, tt)
	sync(t, tt)
	s.wantErased(tt)
}

func TestALoadGoesOnIfItCannotBeCopiedAhead(t *testing.T) {
	for _, file := range []string{"ahead", "personal/000/000/000/001", "parts/000/000/000/003"} {
		s := newSite(t)
		tt := s.serve(NewStore(t), monday).Refunds(1)
		s.failWrites(file)
		tt.Facts(largeLoad()...)
		s.mend()
		sync(t, tt)
		s.restoresAs(tt.Store)
	}
}

func TestAnErasureReachesALoadThatIsBeingCopiedAhead(t *testing.T) {
	for _, hasJournal := range []bool{true, false} {
		s := newSite(t)
		tt := s.serve(NewStore(t), monday).Refunds(1)
		sync(t, tt)
		other := Open(t, tt.Store, monday)
		if hasJournal {
			other = s.serve(tt.Store, monday)
		}
		s.onceAt("parts/000/000/000/001", func() { // by now it has read her name
			eraseAda(t, other)
			if hasJournal {
				sync(t, other)
			}
		})
		tt.Facts(largeLoad()...)
		sync(t, tt)
		s.wantErased(tt)
	}
}

func TestThePartsOfALoadThatIsNeverCommittedAreDeleted(t *testing.T) {
	s := newSite(t)
	tt := s.serve(NewStore(t), monday).Refunds(1)
	tt.Facts(largeLoad()...)
	parts := s.files("copies/1/loads")
	tt.Facts(largeLoad()...) // a repeat, which is skipped
	sync(t, tt)
	wantSame(t, s.files("copies/1/loads"), parts)
	s.restoresAs(tt.Store)
}
