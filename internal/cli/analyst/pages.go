package analyst

import (
	"errors"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
)

// A page is one response of an RPC that lists things.
type page interface {
	proto.Message
	GetNextPageToken() string
}

func limitFlag(cmd *cobra.Command) *uint32 {
	return cmd.Flags().Uint32("limit", 50, "list at most this `many`")
}

// fetchPages fetches and merges a list's pages until they hold limit items. The result has a next page token only if there are more.
func fetchPages[P page, T any](limit uint32, items func(P) []T, get func(size uint32, token string) (P, error)) (all P, err error) {
	if limit == 0 {
		return all, errors.New("--limit: give a number above zero")
	}
	all, err = get(limit, "")
	for err == nil && all.GetNextPageToken() != "" && len(items(all)) < int(limit) {
		var next P
		if next, err = get(limit-uint32(len(items(all))), all.GetNextPageToken()); err == nil {
			m := all.ProtoReflect()
			m.Clear(m.Descriptor().Fields().ByName("next_page_token")) // Merge would keep it where the last page has none
			proto.Merge(all, next)
		}
	}
	return all, err
}
