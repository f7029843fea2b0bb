package server

import (
	"net"
	"net/netip"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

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
