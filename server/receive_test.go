package server_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding/gzip"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server"
)

// sendUnfinished starts n gRPC calls on one connection. Each sends all but the last byte of a 16 MiB request, and stalls.
// It returns how many bytes the calls that the server did not end have sent, and how many calls it shed.
func (c *client) sendUnfinished(n int, path, token string) (held int, shed int32) {
	const size = 16 << 20
	h2 := &http.Transport{Protocols: &http.Protocols{}, MaxConnsPerHost: 1}
	h2.Protocols.SetUnencryptedHTTP2(true)
	ctx, cancel := context.WithCancel(context.Background())
	c.t.Cleanup(func() {
		cancel()
		h2.CloseIdleConnections()
	})
	message := append(binary.BigEndian.AppendUint32([]byte{0}, size), make([]byte, size-1)...)
	var refused atomic.Int32
	sent := make(chan bool)
	for range n {
		body, sender := io.Pipe()
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.address+path, body)
		if err != nil {
			c.t.Fatal(err)
		}
		req.Header = http.Header{"Content-Type": {"application/grpc"}, "Authorization": {"Bearer " + token}}
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			defer func() { _ = body.Close() }()
			if res, err := h2.RoundTrip(req); err == nil {
				if strings.Contains(res.Header.Get("Grpc-Message"), "try again") {
					refused.Add(1)
				}
				_ = body.Close()
				_ = res.Body.Close()
			}
		}()
		go func() {
			_, err := io.Copy(sender, bytes.NewReader(message))
			if err != nil {
				<-ended
			}
			sent <- err == nil
		}()
	}
	for range n {
		if <-sent {
			held += size
		}
	}
	return held, refused.Load()
}

func TestUnfinishedRequestsCountAgainstTheBudget(t *testing.T) {
	ours, _ := twoShops(t)
	c := serveWith(t, server.Options{InFlight: 128 << 20}, ours)
	slow, other := ours.grantRole("slow", "agent"), ours.grantRole("other", "agent")
	if held, shed := c.sendUnfinished(12, validateAction, slow); held > 64<<20 || shed == 0 {
		t.Errorf("one caller's requests hold %d MiB, and %d were shed", held>>20, shed)
	}
	if held, shed := c.sendUnfinished(12, healthv1.Health_Check_FullMethodName, ""); held > 34<<20 || shed == 0 {
		t.Errorf("anonymous requests hold %d MiB, and %d were shed", held>>20, shed)
	}
	c.byGRPC(other, &v1.WhoAmIRequest{}).is(t, "another caller", codes.OK)
	c.byGRPC(slow, &v1.WhoAmIRequest{}).is(t, "a small call of the slow caller", codes.OK)
	if _, err := healthv1.NewHealthClient(c.conn).Check(t.Context(), &healthv1.HealthCheckRequest{}); err != nil {
		t.Errorf("health: %v", err)
	}
}

func TestAnIdleStreamOutlastsItsNeighboursUploads(t *testing.T) {
	c := serve(t, newTenant(t, "a", "10"))
	idle, err := reflectionv1.NewServerReflectionClient(c.conn).ServerReflectionInfo(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for range 12 {
		c.byGRPC("a", &v1.UploadChunkRequest{Data: make([]byte, 2<<20)}).is(t, "an upload", codes.OK)
	}
	list := &reflectionv1.ServerReflectionRequest_ListServices{}
	_ = idle.Send(&reflectionv1.ServerReflectionRequest{MessageRequest: list}) // Recv has its error
	if _, err := idle.Recv(); err != nil {
		t.Error(err)
	}
}

func TestACompressedOrMissingRequestIsRefused(t *testing.T) {
	c := serve(t, newTenant(t, "a", "10"))
	if _, err := c.ValidateAction(c.as("a"), grant("1"), grpc.UseCompressor(gzip.Name)); status.Code(err) != codes.Unimplemented {
		t.Errorf("compressed: got %v", err)
	}
	stream, err := c.conn.NewStream(c.as("a"), &grpc.StreamDesc{ClientStreams: true}, validateAction)
	if err != nil || stream.CloseSend() != nil {
		t.Fatal(err)
	}
	if err := stream.RecvMsg(&v1.ValidateActionResponse{}); status.Code(err) != codes.InvalidArgument {
		t.Errorf("missing: got %v", err)
	}
}
