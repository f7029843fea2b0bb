package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/valyala/fasthttp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/precept-graph/precept/internal/test/ports"
)

const loopback = "127.0.0.1:0"

// freeAddresses is for the servers that do not tell which port they picked.
func freeAddresses(n int) (addresses []string, err error) {
	for range n {
		port, err := ports.Reserve()
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, "127.0.0.1:"+port)
	}
	return addresses, nil
}

// connect dials the address that a server prints, or else stops it.
func (p *process) connect() (string, error) {
	address, err := p.await("listening on ")
	if err != nil {
		p.stop()
		return "", err
	}
	return address, p.dial(address)
}

// dial connects by gRPC, or else stops the server.
func (p *process) dial(address string) (err error) {
	if p.conn, err = grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials())); err != nil {
		p.stop()
	}
	return err
}

// awaitHealth waits until a server answers at a URL, or else stops it.
func (p *process) awaitHealth(ctx context.Context, url string) error {
	for waiting := during(2 * time.Minute); ctx.Err() == nil && waiting() && p.running(); time.Sleep(50 * time.Millisecond) {
		if code, _, _ := fasthttp.GetTimeout(nil, url, time.Second); code == fasthttp.StatusOK {
			return nil
		}
	}
	p.stop()
	return fmt.Errorf("%s did not become ready at %s", filepath.Base(p.cmd.Path), url)
}

func (p *process) running() bool {
	stat, err := p.proc.Stat()
	return err == nil && stat.State != "Z"
}
