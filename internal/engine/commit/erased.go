package commit

import (
	"context"
	"slices"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// whyVoidedByErasure says why the approval of a case is void if one of its nodes has since been erased, and
// else nothing. Erased values all look alike, so nothing would show that one had changed after the approval.
func (c *Writer) whyVoidedByErasure(ctx context.Context, revision uint64, approved *storedv1.Decision) (void string, _ error) {
	for e, err := range record.LinkedEntries(ctx, c.Store, record.LinkErases, record.TenantTarget, store.Range{From: record.Order(revision)}) {
		if err != nil {
			return "", err
		}
		erased := func(node string) bool {
			_, found := slices.BinarySearch(e.GetErasure().GetNodes(), node)
			return found
		}
		if slices.ContainsFunc(approved.GetAbout(), erased) || slices.ContainsFunc(approved.GetNodes(), erased) {
			return "personal values that it was given on have been erased", nil
		}
	}
	return "", nil
}
