package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/precept-graph/precept/clients/gateway/internal/draft"
)

// Upstreams are the servers behind a gateway.
//
// A name belongs to the one with the longest prefix that it starts with, whatever tools
// each has at the time. So no server can come to answer a call that was allowed for another.
type Upstreams struct {
	all      []*upstream // the longest prefix first
	ctx      context.Context
	cancel   context.CancelFunc
	watchers sync.WaitGroup
}

// Connect starts or reaches each server, and reads its tools. It fails unless they all answer.
func Connect(ctx context.Context, configs []Upstream) (*Upstreams, error) {
	s := &Upstreams{}
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	for _, config := range configs {
		u := &upstream{Upstream: config, secrets: secretsOf(config), stale: make(chan struct{}, 1), log: slog.With("upstream", config.Name)}
		u.owns = func(name string) bool { return s.owner(name) == u }
		s.all = append(s.all, u)
	}
	slices.SortStableFunc(s.all, func(a, b *upstream) int { return cmp.Compare(len(b.Prefix), len(a.Prefix)) })
	errs := make([]error, len(s.all))
	var connecting sync.WaitGroup
	for i, u := range s.all {
		connecting.Go(func() {
			if err := u.connect(ctx); err != nil {
				errs[i] = fmt.Errorf("the upstream %s did not list its tools: %s; check its %s", u.Name, u.secrets.Replace(err.Error()), u.settingsHint())
			}
		})
	}
	connecting.Wait()
	if err := errors.Join(errs...); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// owner returns nil for a name that no prefix fits.
func (s *Upstreams) owner(name string) *upstream {
	if i := slices.IndexFunc(s.all, func(u *upstream) bool { return strings.HasPrefix(name, u.Prefix) }); i >= 0 {
		return s.all[i]
	}
	return nil
}

// Tools returns every server's tools, under the names that agents and Precept know, in order of name.
func (s *Upstreams) Tools() []*mcp.Tool {
	tools := []*mcp.Tool{}
	for _, u := range s.all {
		tools = append(tools, u.listed()...)
	}
	slices.SortFunc(tools, func(a, b *mcp.Tool) int { return cmp.Compare(a.Name, b.Name) })
	return tools
}

// DraftSchema returns the lines of a schema.yaml that declares each tool as an action.
func DraftSchema(tools []*mcp.Tool) []string { return draft.Schema(tools) }

func (s *Upstreams) keepConnected(changed func()) {
	for _, u := range s.all {
		s.watchers.Go(func() { u.keepConnected(s.ctx, changed) })
	}
}

// Close ends the sessions, and the commands that were started.
func (s *Upstreams) Close() {
	s.cancel()
	s.watchers.Wait()
	var closing sync.WaitGroup
	for _, u := range s.all {
		closing.Go(u.disconnect)
	}
	closing.Wait()
}
