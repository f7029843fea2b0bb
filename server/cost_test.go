package server

import (
	"net"
	"testing"

	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// BenchmarkGuard is the cost of a call that does nothing, and how much of it is finding the caller.
func BenchmarkGuard(b *testing.B) {
	t := tenanttest.New(b, "2026-03-01")
	if _, err := t.EnsureAdmin(b.Context(), "a"); err != nil {
		b.Fatal(err)
	}
	s := newServer(Options{Rate: 1e9}, []Tenant{t})
	defer s.grpc.Stop()
	pipe, _ := net.Pipe()
	known := &conn{Conn: pipe}
	known.hasLeftLobby.Store(true)
	ctx := peer.NewContext(metadata.NewIncomingContext(b.Context(), metadata.Pairs(authorization, "Bearer a")), &peer.Peer{AuthInfo: known})
	req := &preceptv1.ValidateActionRequest{}
	nothing := func(c *call) (any, error) { return req, c.accept(ctx, req) }
	for name, run := range map[string]func() error{
		"authentication": func() error { return s.authenticate(ctx, &call{conn: known}) },
		"all": func() error {
			_, err := s.run(ctx, s.routes[preceptv1.DecisionService_ValidateAction_FullMethodName], nothing)
			return err
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
