package audit

import (
	"context"
	"slices"
	"strconv"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func isPersonal(v *storedv1.Value) bool { return v.GetPersonal() && !record.Erased(v) }

// SummaryIsPersonal reports whether a decision's arguments or reasons may have a personal value that was not erased.
func SummaryIsPersonal(d *storedv1.Decision) bool {
	hasReasons := len(d.GetReasons())+len(d.GetLifted())+len(d.GetObserved().GetReasons())+len(d.GetShadow().GetReasons()) > 0
	return isPersonal(d.GetRequest().GetArgs()) || hasReasons && messagesArePersonal(d)
}

func messagesArePersonal(d *storedv1.Decision) bool {
	for v := range record.Messages(d) {
		if isPersonal(v) {
			return true
		}
	}
	return false
}

// Looks returns a page of the calls that gave somebody personal values, newest first.
func (a *Auditor) Looks(ctx context.Context, req *preceptv1.ListLooksRequest) (*preceptv1.ListLooksResponse, error) {
	const maxSearched = 2500
	last, err := a.pageStart(req.GetPageToken())
	if err != nil {
		return nil, err
	}
	res, searched := &preceptv1.ListLooksResponse{}, 0
	newestFirst := store.Range{To: record.Order(last + 1), Reverse: true}
	for e, err := range record.LinkedEntries(ctx, a.Store, record.LinkLooked, record.TenantTarget, newestFirst) {
		if err != nil {
			return nil, err
		} else if len(res.GetLooks()) == PageSize(req.GetPageSize()) || searched == maxSearched {
			res.NextPageToken = strconv.FormatUint(e.GetRevision(), 10)
			break
		}
		searched++
		look := e.GetLook()
		if req.GetActor() != "" && req.GetActor() != e.GetActor() ||
			req.GetDecisionId() != "" && !slices.Contains(look.GetDecisionIds(), req.GetDecisionId()) {
			continue
		}
		res.Looks = append(res.Looks, &preceptv1.Look{
			Revision: e.GetRevision(), RecordedAt: timestampOf(value.Instant(e.GetTime())), Actor: e.GetActor(),
			Method: look.GetMethod(), Export: look.GetExport(), DecisionIds: look.GetDecisionIds(), Nodes: look.GetNodes(),
		})
	}
	return res, nil
}
