// Package network opens the commands' listeners, and reads the TLS files of both servers and clients.
// What is said over a connection is left to others.
package network

import (
	"fmt"
	"net"

	"github.com/spf13/cobra"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/server"
)

// Listen listens on the address that a flag gave.
func Listen(flag, address string) (net.Listener, error) {
	// net.Listen would take an empty address to mean every interface.
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, fmt.Errorf("%s %q is not host:port; write it like %s", flag, address, precept.DefaultServer)
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	return l, nil
}

// WarnOfPlaintext warns if other machines can reach a listener that has no TLS. fix says what to do about it.
func WarnOfPlaintext(cmd *cobra.Command, l net.Listener, fix string) {
	if server.Exposed(l) {
		cmd.PrintErrf("warning: other machines can reach %s, and tokens travel unencrypted; %s\n", l.Addr(), fix)
	}
}
