package tenant

import (
	"context"
	"slices"

	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/precept-graph/precept/internal/engine/access"
)

// NamesKey is the gRPC metadata with which a client that writes for people asks for their names
// in the place of "issuer|subject". Any other client gets the ids, which never change.
const NamesKey = "precept-display-names"

// actorFields names the fields of the API's responses that say who did something.
var actorFields = []protoreflect.Name{
	"actor", "answered_by", "approver", "approvers", "author", "confirmed_by", "created_by", "redeemed_by", "reported_by", "reviewer", "set_by",
}

// DisplayName returns how to show an actor to people, such as "Dana Wu (dana@example.com)". Without a name, it is the actor itself.
func (t *Tenant) DisplayName(ctx context.Context, actor string) string {
	return t.writer.DisplayName(ctx, actor)
}

// displayNames returns a [Tenant.DisplayName] that reads each name once.
func (t *Tenant) displayNames(ctx context.Context) func(actor string) string {
	known := map[string]string{}
	return func(actor string) string {
		if _, found := known[actor]; !found {
			known[actor] = t.DisplayName(ctx, actor)
		}
		return known[actor]
	}
}

// withNames returns a response with people's names, if the call asks for them. They are personal, so a program's role gets none.
func (t *Tenant) withNames(ctx context.Context, caller *Caller, res proto.Message) proto.Message {
	if len(metadata.ValueFromIncomingContext(ctx, NamesKey)) == 0 || !caller.Is(access.Reviewer, access.Author, access.Analyst) {
		return res
	}
	nameOf := t.displayNames(ctx)
	var hasNames bool
	replaceActors(res.ProtoReflect(), func(actor string) string {
		hasNames = hasNames || nameOf(actor) != actor
		return actor
	})
	if hasNames {
		res = proto.Clone(res) // its lists may be those of cached entries
		replaceActors(res.ProtoReflect(), nameOf)
	}
	return res
}

// replaceActors goes through a message's actors, and writes those that replace changes.
func replaceActors(m protoreflect.Message, replace func(string) string) {
	m.Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		isActor := field.Kind() == protoreflect.StringKind && slices.Contains(actorFields, field.Name())
		visit := func(item protoreflect.Value, set func(protoreflect.Value)) {
			if !isActor {
				replaceActors(item.Message(), replace)
			} else if name := replace(item.String()); name != item.String() {
				set(protoreflect.ValueOfString(name))
			}
		}
		switch {
		case field.IsMap(), !isActor && field.Message() == nil:
		case field.IsList():
			for i := range v.List().Len() {
				visit(v.List().Get(i), func(name protoreflect.Value) { v.List().Set(i, name) })
			}
		default:
			visit(v, func(name protoreflect.Value) { m.Set(field, name) })
		}
		return true
	})
}
