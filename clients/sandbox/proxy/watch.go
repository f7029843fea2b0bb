package proxy

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

const watchInterval = 500 * time.Millisecond

// A transfer is a tunnel or a request that is under way. It may go on only while Precept would allow it.
type transfer struct {
	allowances []*allowance // only the watch uses them
	cut        func()
}

type transfers struct {
	mu   sync.Mutex
	open map[*transfer]bool
}

// add notes a transfer along a route, until the function that it returns is called.
func (ts *transfers) add(r *route, cut func()) (remove func()) {
	t := &transfer{slices.Clone(r.allowances), cut}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.open[t] = true
	return func() {
		ts.mu.Lock()
		defer ts.mu.Unlock()
		delete(ts.open, t)
	}
}

func (ts *transfers) all() []*transfer {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return slices.Collect(maps.Keys(ts.open))
}

// watch makes a stop, a new pack or a change to a host's facts reach what was allowed before it.
func (p *Proxy) watch() {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-p.ctx.Done():
			return
		case <-ticker.C:
		}
		open := p.transfers.all()
		p.markOutdated(open)
		refused := map[question]error{} // so that many transfers to one host are one decision
		for _, t := range open {
			if err := p.renew(t, refused); err != nil {
				t.cut()
				p.explain(err)
			}
		}
	}
}

// markOutdated asks Precept which of the ALLOWs in use are still current. That is no decision, so no rate cap counts it.
func (p *Proxy) markOutdated(open []*transfer) {
	inUse := p.verdicts.kept()
	for _, r := range p.routes.Values() {
		if r.holdsAt(p.now()) {
			inUse = append(inUse, r.allowances...)
		}
	}
	for _, t := range open {
		inUse = append(inUse, t.allowances...)
	}
	var ids []string
	for _, a := range inUse {
		ids = append(ids, a.decisionID)
	}
	slices.Sort(ids)
	current, err := p.verdicts.client.CurrentAllows(p.ctx, slices.Compact(ids))
	if err != nil {
		return // the session ends if Precept stays away, and until then an ALLOW still runs out
	}
	for _, a := range inUse {
		if !slices.Contains(current, a.decisionID) {
			a.outdated.Store(true)
		}
	}
}

// renew asks again for a transfer whose ALLOW is outdated or has run out, and returns why it must be cut, if it must.
// What a person has approved goes on until it is outdated.
func (p *Proxy) renew(t *transfer, refused map[question]error) error {
	for i, old := range t.allowances {
		if old.holdsAt(p.now()) || old.isApproved && !old.outdated.Load() {
			continue
		}
		if refused[old.question] == nil {
			renewed, err := p.verdicts.allow(p.ctx, old.question)
			if err == nil && old.unreadTLS && !renewed.unreadTLS {
				return errors.New("a connection to " + old.Host + " was cut, since its TLS may no longer be relayed unread")
			} else if err == nil {
				t.allowances[i] = renewed
				continue
			}
			refused[old.question] = err
		}
		f, _ := errors.AsType[*failure](refused[old.question])
		if hasNoVerdict := f != nil && f.status == http.StatusServiceUnavailable; !hasNoVerdict || old.outdated.Load() {
			return refused[old.question]
		}
	}
	return nil
}
