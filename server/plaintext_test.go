package server_test

import (
	"net"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server"
)

// relabellingListener is a listener on loopback whose connections say that they come from another address.
type relabellingListener struct {
	net.Listener
	from net.Addr
}

type relabelledConn struct {
	net.Conn
	from net.Addr
}

func (l relabellingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return relabelledConn{conn, l.from}, err
}

func (c relabelledConn) RemoteAddr() net.Addr { return c.from }

func TestPlaintextFromAPublicAddressIsRefused(t *testing.T) {
	ours, _ := twoShops(t)
	token := ours.grant(&v1.Grant{Name: "ann", Roles: []string{"analyst"}})
	for _, c := range []struct {
		from    string
		allowed bool
		want    codes.Code
	}{
		{"203.0.113.9", false, codes.PermissionDenied},
		{"2001:db8::9", false, codes.PermissionDenied},
		{"203.0.113.9", true, codes.OK},
		{"172.17.0.1", false, codes.OK},
		{"100.64.0.9", false, codes.OK},
		{"fd00::9", false, codes.OK},
	} {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		client := serveOn(t, relabellingListener{l, &net.TCPAddr{IP: net.ParseIP(c.from)}}, server.Options{Plaintext: c.allowed}, ours.Tenant)
		if _, err := v1.NewAccessServiceClient(client.conn).WhoAmI(client.as(token), &v1.WhoAmIRequest{}); status.Code(err) != c.want {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
