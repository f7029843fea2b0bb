package analyst

import (
	"strconv"
	"testing"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestPagesAreJoinedUpToTheLimit(t *testing.T) {
	const items, pageSize = 7, 3
	get := func(size uint32, token string) (*preceptv1.ListChangesResponse, error) {
		res := &preceptv1.ListChangesResponse{}
		next, _ := strconv.Atoi(token)
		for end := min(next+min(int(size), pageSize), items); next < end; next++ {
			res.Changes = append(res.Changes, &preceptv1.AccessChange{Revision: uint64(next)})
		}
		if next < items {
			res.NextPageToken = strconv.Itoa(next)
		}
		return res, nil
	}
	for limit := 1; limit <= items+1; limit++ {
		all, err := fetchPages(uint32(limit), (*preceptv1.ListChangesResponse).GetChanges, get)
		got, want := all.GetChanges(), min(limit, items)
		if err != nil || len(got) != want || got[want-1].GetRevision() != uint64(want-1) || (all.GetNextPageToken() != "") != (limit < items) {
			t.Errorf("limit %d: got %v, %v", limit, all, err)
		}
	}
}
