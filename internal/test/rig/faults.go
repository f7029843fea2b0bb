package rig

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"path"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/test/ports"
)

// A Fault answers a call in the server's place, with any bytes. forward gets the server's own answer.
type Fault func(ctx context.Context, forward func() ([]byte, error)) ([]byte, error)

// Answering is the fault that always gives the same bytes.
func Answering(data []byte) Fault {
	return func(context.Context, func() ([]byte, error)) ([]byte, error) { return data, nil }
}

// Faults are the ways in which any method can fail, by name.
func Faults() map[string]Fault {
	return map[string]Fault{
		"unavailable": func(context.Context, func() ([]byte, error)) ([]byte, error) {
			return nil, status.Error(codes.Unavailable, "the store has failed")
		},
		"slow": func(ctx context.Context, _ func() ([]byte, error)) ([]byte, error) {
			<-ctx.Done()
			return nil, status.FromContextError(ctx.Err()).Err()
		},
		"echoing": func(ctx context.Context, _ func() ([]byte, error)) ([]byte, error) {
			return nil, status.Error(codes.Internal, fmt.Sprint(metadata.ValueFromIncomingContext(ctx, "authorization")))
		},
		"empty":   Answering(nil),
		"garbage": Answering([]byte(`{"verdict":"VERDICT_ALLOW"}`)),
		"huge":    Answering(bytes.Repeat([]byte{0x10, 0x01}, 3<<20)),
	}
}

// rawCodec passes messages on unread.
type rawCodec struct{}

func (rawCodec) Name() string                  { return "proto" }
func (rawCodec) Marshal(v any) ([]byte, error) { return *v.(*[]byte), nil }
func (rawCodec) Unmarshal(data []byte, v any) error {
	*v.(*[]byte) = bytes.Clone(data)
	return nil
}

func listen(t testing.TB) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	t.Cleanup(func() { _ = l.Close() }) // a server may have closed it
	return l
}

// Faulty returns the address of a proxy to the server, in which one method, such as "Redeem", has a fault.
func (s *Server) Faulty(t testing.TB, method string, fault Fault) string {
	conn, err := grpc.NewClient(s.Address, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.ForceCodec(rawCodec{})))
	Check(t, err)
	proxy := grpc.NewServer(grpc.ForceServerCodec(rawCodec{}), grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		var req []byte
		if err := stream.RecvMsg(&req); err != nil {
			return err
		}
		authorization := metadata.ValueFromIncomingContext(stream.Context(), "authorization")
		ctx := metadata.NewOutgoingContext(stream.Context(), metadata.MD{"authorization": authorization})
		called, _ := grpc.Method(ctx)
		forward := func() (res []byte, err error) {
			err = conn.Invoke(ctx, called, &req, &res)
			return res, err
		}
		answer := forward
		if path.Base(called) == method {
			answer = func() ([]byte, error) { return fault(ctx, forward) }
		}
		res, err := answer()
		if err != nil {
			return err
		}
		return stream.SendMsg(&res)
	}))
	l := listen(t)
	go func() { _ = proxy.Serve(l) }() // it ends with Stop
	t.Cleanup(func() {
		proxy.Stop()
		Check(t, conn.Close())
	})
	return l.Addr().String()
}

// Impostors returns, by name, functions that make an address where no Precept server answers: a closed port, or something else.
func Impostors() map[string]func(testing.TB) string {
	serving := func(handle func(net.Conn)) func(testing.TB) string {
		return func(t testing.TB) string {
			l := listen(t)
			go func() {
				for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
					go func() {
						handle(conn)
						_ = conn.Close() // the client may have gone
					}()
				}
			}()
			return l.Addr().String()
		}
	}
	return map[string]func(testing.TB) string{
		"stopped": func(t testing.TB) string {
			port, err := ports.Reserve()
			Check(t, err)
			return "127.0.0.1:" + port
		},
		"hanging up": serving(func(net.Conn) {}),
		"silent":     serving(func(c net.Conn) { _, _ = io.Copy(io.Discard, c) }),
		"html":       serving(func(c net.Conn) { _, _ = io.WriteString(c, "HTTP/1.1 200 OK\r\n\r\n<html>VERDICT_ALLOW</html>") }),
		"dripping": serving(func(c net.Conn) { // the start of a long SETTINGS frame
			for _, err := c.Write([]byte{0, 0x3c, 0, 4, 0, 0, 0, 0, 0}); err == nil; _, err = c.Write([]byte{0}) {
				time.Sleep(20 * time.Millisecond)
			}
		}),
	}
}
