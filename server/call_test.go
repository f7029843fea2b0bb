package server

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server/internal/admission"
)

func TestEveryCallThatGivesPagesTakesRoomForThem(t *testing.T) {
	paged := 0
	protoregistry.GlobalTypes.RangeMessages(func(m protoreflect.MessageType) bool {
		if d := m.Descriptor(); strings.HasPrefix(string(d.FullName()), "precept.v1.") && d.Fields().ByName("page_token") != nil {
			paged++
			method, _ := tenant.FindMethod(strings.TrimSuffix(string(d.Name()), "Request"))
			if workWeight(method, m.New().Interface()) < bulkWeight {
				t.Errorf("a %s is taken for a small call; mark its method as Bulk", d.Name())
			}
		}
		return true
	})
	if paged == 0 {
		t.Error("no request has a page_token")
	}
}

// The oldest call is charged first, so it may be paying for bytes that a younger one holds.
func TestTheBytesOfACallThatEndsAreChargedToThoseThatGoOn(t *testing.T) {
	const sent = 8 << 20
	gate := admission.NewGate(DefaultInFlight, 0)
	var m meter
	start := func() *receiver {
		r := &receiver{call: &call{}}
		r.call.ticket, _ = gate.Admit(admission.Caller{Name: "agent"}, 0, time.Now())
		m.add(r)
		return r
	}
	idle := start()
	start()
	m.count(sent)
	m.remove(idle)
	idle.call.ticket.Release()
	if got := gate.Reserved(); got != sent {
		t.Errorf("%d bytes are reserved for a call that may hold %d", got, sent)
	}
}

func TestAFolderWithALongNameIsRefused(t *testing.T) {
	req := &preceptv1.LoadPackRequest{Folder: &preceptv1.Folder{Name: strings.Repeat("a", 1025)}}
	_, err := tenanttest.New(t, "2026-03-01").LoadPack(t.Context(), tenant.Admin(), req)
	if want := "folder: a name has at most 1,024 bytes, and a location 64"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
