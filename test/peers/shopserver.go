package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// A shopServer is Precept serving a shop to an agent. Its single calls and its batches share a cursor.
type shopServer struct {
	*preceptServer
	agent        context.Context
	calls, batch *subject
}

// serveShop starts Precept on a data folder. A cache of 0 leaves it its default.
func (b *bench) serveShop(ctx context.Context, data string, m *mix, cacheMiB int) (*shopServer, error) {
	var flags []string
	if cacheMiB != 0 {
		flags = []string{"--cache", strconv.Itoa(cacheMiB)}
	}
	s, err := b.startPrecept(ctx, data, flags...)
	if err != nil {
		return nil, err
	}
	agent, err := s.asAgent(ctx)
	if err != nil {
		s.stop()
		return nil, err
	}
	calls := newSubject("precept", s.process, s.single(agent, m))
	batch := &subject{name: "batch", server: s.process, stream: stream{s.batches(agent, m, b.batch), b.batch, calls.cursor}}
	return &shopServer{s, agent, calls, batch}, nil
}

// serveWarmShop serves a new copy of the usual shop, and has it decide once on every order.
func (b *bench) serveWarmShop(ctx context.Context, m *mix) (*shopServer, error) {
	data, err := b.folder(ctx, shopSize{orders: b.orders, versions: 1})
	if err != nil {
		return nil, err
	}
	s, err := b.serveShop(ctx, data, m, b.cache)
	if err != nil {
		return nil, err
	}
	if err := s.batch.warm(b.callers, b.orders); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

// cacheMiB returns what the cache holds, by the server's own metric.
func (s *shopServer) cacheMiB(ctx context.Context) (float64, error) {
	const metric = "precept_cache_bytes"
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.address+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	req.Header.Set("Authorization", "Bearer "+s.admin)
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err
	}
	text, err := io.ReadAll(res.Body)
	if err = cmp.Or(err, res.Body.Close()); err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\n"+metric+`{tenant="default"}`)
	var held float64
	if _, err := fmt.Sscan(rest, &held); err != nil {
		return 0, fmt.Errorf("/metrics answered %s with no %s: %w", res.Status, metric, err)
	}
	return held / (1 << 20), nil
}
