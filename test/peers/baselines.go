package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
)

const emptyRole = "empty"

// serveEmpty is a bare gRPC server, with none of Precept in it.
func serveEmpty(ctx context.Context) error {
	l, err := net.Listen("tcp", loopback)
	if err != nil {
		return err
	}
	s := grpc.NewServer()
	healthv1.RegisterHealthServer(s, health.NewServer())
	context.AfterFunc(ctx, s.Stop)
	fmt.Println("listening on", l.Addr())
	return s.Serve(l)
}

func startEmpty(ctx context.Context) (*process, call, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	p, err := start(ctx, nil, self, emptyRole)
	if err != nil {
		return nil, nil, err
	}
	_, err = p.connect()
	client := healthv1.NewHealthClient(p.conn)
	return p, func(int) error {
		_, err := client.Check(ctx, &healthv1.HealthCheckRequest{})
		return err
	}, err
}

// fsyncs returns a call that appends about as much as a decision does, and syncs it.
func fsyncs(f *os.File) call {
	entry := make([]byte, 1024)
	return func(int) error {
		_, err := f.Write(entry)
		return cmp.Or(err, f.Sync())
	}
}
