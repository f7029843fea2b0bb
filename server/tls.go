package server

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func behindTLS(l net.Listener, current func() *tls.Config) net.Listener {
	return tls.NewListener(l, &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config := current().Clone()
		// HTTP/2 is gRPC's here. Other clients offer both, and get the first; gRPC offers only the second.
		config.NextProtos = []string{"http/1.1", "h2"}
		return config, nil
	}})
}

// refusePlaintext answers an HTTP client whose handshake failed because it made none.
func refusePlaintext(handshake error) {
	if plain, ok := errors.AsType[tls.RecordHeaderError](handshake); ok && plain.Conn != nil {
		// It fails only when the client has gone.
		_, _ = io.WriteString(plain.Conn, "HTTP/1.0 400 Bad Request\r\nContent-Type: application/json\r\n\r\n"+
			`{"code":"INVALID_ARGUMENT","message":"this port speaks TLS; use https://"}`+"\n")
	}
}

// checkPlaintext refuses a call that came without TLS from the internet. From a private address it may have come through a
// TLS proxy, which the server cannot tell; from a public one, anyone on the way could read its token or forge its verdict.
func checkPlaintext(from net.Addr) error {
	if tcp, isTCP := from.(*net.TCPAddr); isTCP && isPublic(tcp.AddrPort().Addr().Unmap()) {
		return status.Error(codes.PermissionDenied, "this call came from a public address without TLS, so its token may have been read; "+
			"replace the token, and start the server with --tls-cert and --tls-key, or with --plaintext if the network itself is encrypted")
	}
	return nil
}

func isPublic(a netip.Addr) bool {
	// Clusters and VPNs also use the range that is set aside for carriers.
	return a.IsGlobalUnicast() && !a.IsPrivate() && !netip.PrefixFrom(netip.AddrFrom4([4]byte{100, 64}), 10).Contains(a)
}
