package console

import (
	"slices"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func FuzzDraftLinks(f *testing.F) {
	link, err := encodeDraft([]*v1.File{{Name: draftName, Text: "policy: é\n"}, {Name: "schema.yaml", Data: []byte("not shown")}})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(link)
	f.Add(link[:len(link)/2])
	f.Fuzz(func(t *testing.T, link string) {
		draft, err := decodeDraft(link)
		if status.Code(err) == codes.InvalidArgument {
			return
		} else if err != nil || slices.ContainsFunc(draft, func(f *v1.File) bool { return !proto.Equal(f, &v1.File{Name: f.GetName(), Text: f.GetText()}) }) {
			t.Fatalf("%q gave %v, %v", link, draft, err)
		}
		link, _ = encodeDraft(draft)
		if again, err := decodeDraft(link); err != nil || !slices.EqualFunc(again, draft, func(a, b *v1.File) bool { return proto.Equal(a, b) }) {
			t.Fatalf("%v is read back as %v, %v", draft, again, err)
		}
	})
}
