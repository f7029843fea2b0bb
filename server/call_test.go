package server

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/precept-graph/precept/internal/engine/tenant"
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
