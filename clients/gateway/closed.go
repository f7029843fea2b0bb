package gateway

import (
	"context"
	"log/slog"
	"maps"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	maxClosedOptions = 2000 // past so many options, no tool is hidden
	closedPageSize   = 1000
	maxListers       = 10_000
	// reopenAfter is when hosts are told to list again after a tool was hidden, since facts and time can open it.
	reopenAfter = time.Minute
)

// hiddenTools remembers what each agent's latest list left out.
type hiddenTools struct {
	byCaller        *lru.Cache[string, map[string]bool]
	announcementDue atomic.Bool
}

func newHiddenTools() *hiddenTools {
	byCaller, _ := lru.New[string, map[string]bool](maxListers) // only a size of zero fails
	return &hiddenTools{byCaller: byCaller}
}

// toolsToHide returns the names to leave out of a list that a caller is about to get.
func (g *Gateway) toolsToHide(ctx context.Context, c caller) map[string]bool {
	closed := g.closedActions(ctx, c)
	g.hidden.byCaller.Add(c.name(), closed)
	if len(closed) > 0 && g.hidden.announcementDue.CompareAndSwap(false, true) {
		time.AfterFunc(reopenAfter, func() {
			g.hidden.announcementDue.Store(false)
			g.announceTools()
		})
	}
	return closed
}

// recheckClosed tells the hosts if a call has opened or closed one of its caller's tools. It does not hold up the call's result.
func (g *Gateway) recheckClosed(c caller) {
	if listed, hasListed := g.hidden.byCaller.Get(c.name()); hasListed {
		go func() {
			if !maps.Equal(listed, g.closedActions(g.accepting, c)) {
				g.announceTools()
			}
		}()
	}
}

// closedActions returns the actions that have options, all of them CLOSED. Unless it has read every option, it returns none.
func (g *Gateway) closedActions(ctx context.Context, c caller) map[string]bool {
	isClosed, count := map[string]bool{}, 0
	for option, err := range c.AllOptions(ctx, &preceptv1.ListOptionsRequest{Principal: g.Principal, PageSize: closedPageSize}) {
		count++
		if err != nil {
			slog.Warn("no tool is hidden, since the options could not be listed", "error", err)
			return nil
		} else if count > maxClosedOptions {
			return nil
		}
		wasClosed, seen := isClosed[option.GetAction()]
		isClosed[option.GetAction()] = (wasClosed || !seen) && option.GetOutlook() == preceptv1.Outlook_OUTLOOK_CLOSED
	}
	maps.DeleteFunc(isClosed, func(_ string, closed bool) bool { return !closed })
	return isClosed
}
