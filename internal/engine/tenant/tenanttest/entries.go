package tenanttest

import (
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Encode returns the bytes that the log would have for an entry. A decision's reads come last in them.
func Encode(e *storedv1.Entry) []byte {
	e = proto.CloneOf(e)
	if d := e.GetDecision(); d != nil {
		d.ProtoReflect().SetUnknown(record.Encode(&storedv1.Decision{Reads: d.GetReads(), Loads: d.GetLoads()}))
		d.Reads, d.Loads = nil, nil
	}
	return record.Encode(e)
}
