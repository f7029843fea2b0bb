// Package network opens the commands' listeners, and reads the TLS files of both servers and clients.
// What is said over a connection is left to others.
package network

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"

	"github.com/spf13/cobra"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/server"
)

// A ServerTLS is the PEM files with which a server speaks TLS. They may be renewed while it runs.
type ServerTLS struct {
	cert, key, clientCA string
	isMutual            bool // clients must show a certificate

	mu       sync.Mutex
	lastRead [3]string // the files' contents
	config   *tls.Config
}

// ServerTLSFlags adds the flags for a server's side of TLS.
func ServerTLSFlags(cmd *cobra.Command) *ServerTLS {
	c := &ServerTLS{}
	cmd.Flags().StringVar(&c.cert, "tls-cert", "", "speak TLS with the certificate chain in this PEM `file`; it may be renewed in place")
	cmd.Flags().StringVar(&c.key, "tls-key", "", "the PEM `file` of that certificate's private key")
	cmd.Flags().StringVar(&c.clientCA, "tls-client-ca", "", "admit only clients with a certificate from an authority in this PEM `file`; they still need a token")
	return c
}

// Load reads the files, and reports whether TLS was asked for. A flag with an empty value asks for it too.
func (c *ServerTLS) Load(cmd *cobra.Command) (isWanted bool, err error) {
	isSet := cmd.Flags().Changed
	c.isMutual = isSet("tls-client-ca")
	switch {
	case !isSet("tls-cert") && !isSet("tls-key") && !c.isMutual:
		return false, nil
	case c.cert == "" || c.key == "":
		return true, errors.New("TLS needs both --tls-cert and --tls-key; name a PEM file with each")
	case c.isMutual && c.clientCA == "":
		return true, errors.New("--tls-client-ca is empty; name a PEM file, or leave it out to admit any client")
	}
	c.lastRead = c.contents()
	c.config, err = c.read()
	return true, err
}

// contents returns the files' texts, with "" for one that cannot be read. Comparing them costs far less than
// a handshake, and unlike a modification time, it misses no change made by copying or linking.
func (c *ServerTLS) contents() (texts [3]string) {
	for i, path := range []string{c.cert, c.key, c.clientCA} {
		if data, err := os.ReadFile(path); err == nil {
			texts[i] = string(data)
		}
	}
	return texts
}

func (c *ServerTLS) read() (*tls.Config, error) {
	certificates, err := readKeyPair("--tls-cert and --tls-key", c.cert, c.key)
	config := &tls.Config{Certificates: certificates, MinVersion: tls.VersionTLS12}
	if err == nil && c.isMutual {
		// Without session tickets, each connection is checked against the authorities that are current then.
		config.ClientAuth, config.SessionTicketsDisabled = tls.RequireAndVerifyClientCert, true
		config.ClientCAs, err = readAuthorities("--tls-client-ca", c.clientCA)
	}
	return config, err
}

// Current returns the configuration from the last files that were valid, since a renewal writes them one at a time.
func (c *ServerTLS) Current() *tls.Config {
	c.mu.Lock()
	defer c.mu.Unlock()
	if texts := c.contents(); texts != c.lastRead {
		c.lastRead = texts
		if config, err := c.read(); err != nil {
			slog.Warn("the TLS files have changed and cannot be used, so the earlier ones still are", "error", err)
		} else {
			c.config = config
		}
	}
	return c.config
}

func readKeyPair(flags, cert, key string) ([]tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give a PEM certificate and its own private key, with no passphrase", flags, err)
	}
	return []tls.Certificate{pair}, nil
}

func readAuthorities(flag, path string) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if text, err := os.ReadFile(path); err != nil {
		return nil, fmt.Errorf("%s: %w; name a PEM file of authorities", flag, err)
	} else if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s: %s holds no certificate; name a PEM file of authorities", flag, path)
	}
	return pool, nil
}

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
