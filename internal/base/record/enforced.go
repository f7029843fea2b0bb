package record

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// IfEnforced returns a decision as it would be, had its action not been observed: with its true verdict and
// reasons, and without the obligations that only an ALLOW has. Any other decision is returned as it is.
// It takes the stored message or the API's, which name those fields alike, and does not change it.
func IfEnforced[D interface {
	*storedv1.Decision | *preceptv1.Decision
	proto.Message
}](d D) D {
	field := func(m protoreflect.Message, name protoreflect.Name) protoreflect.FieldDescriptor {
		return m.Descriptor().Fields().ByName(name)
	}
	if m := d.ProtoReflect(); !m.Has(field(m, "observed")) {
		return d
	}
	d = proto.CloneOf(d)
	m := d.ProtoReflect()
	observed := m.Mutable(field(m, "observed")).Message()
	m.Set(field(m, "verdict"), observed.Get(field(observed, "verdict")))
	m.Set(field(m, "reasons"), observed.Mutable(field(observed, "reasons")))
	m.Clear(field(m, "obligations"))
	return d
}
