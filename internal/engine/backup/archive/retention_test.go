package archive_test

import (
	"errors"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestWhatOutlivesTheRetentionPeriodLeavesTheCopy(t *testing.T) {
	const nextYear = "2027-12-01T00:00:00Z"
	s := newSite(t)
	tt := trade(s.serve(NewStore(t), monday), 0)
	tt.Ask(&preceptv1.ValidateActionRequest{Action: "unheard.of", ArgsJson: `"Zebedee"`})
	sync(t, tt)
	if to, _ := s.restore(0, "", tuesday); !holds(t, to, "Zebedee") {
		t.Fatal("the copy never had the name")
	}
	tt.SetClock(nextYear)
	_, err := tt.SetRetention(t.Context(), tenant.Admin(), &preceptv1.SetRetentionRequest{Period: "30d"})
	if err := errors.Join(err, tt.EraseExpired(t.Context())); err != nil {
		t.Fatal(err)
	}
	sync(t, tt)
	if to, _ := s.restore(0, tuesday, nextYear); holds(t, to, "Zebedee") || !holds(t, to, "Quill") {
		t.Error("a restore to before the period ended has the name, or has lost a fact")
	}
}
