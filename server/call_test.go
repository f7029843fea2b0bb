package server

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

func TestEveryCallThatGivesPagesTakesRoomForThem(t *testing.T) {
	paged := 0
	protoregistry.GlobalTypes.RangeMessages(func(m protoreflect.MessageType) bool {
		if d := m.Descriptor(); strings.HasPrefix(string(d.FullName()), "precept.v1.") && d.Fields().ByName("page_token") != nil {
			paged++
			if workOf(m.New().Interface()) < scanWeight {
				t.Errorf("workOf takes a %s for a small call", d.Name())
			}
		}
		return true
	})
	if paged == 0 {
		t.Error("no request has a page_token")
	}
}
