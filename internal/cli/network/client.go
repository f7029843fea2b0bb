package network

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
)

// A ClientTLS is what a command's flags and the environment say about reaching the server: with TLS, or without.
type ClientTLS struct {
	CA, Cert, Key string // paths of PEM files; Load fills in those that the environment names

	isSet   func(flag string) bool
	enabled bool        // --tls
	config  *tls.Config // nil without TLS
}

// ClientTLSFlags adds the flags for a client's side of TLS.
func ClientTLSFlags(cmd *cobra.Command) *ClientTLS {
	t := &ClientTLS{isSet: cmd.Flags().Changed}
	cmd.Flags().BoolVar(&t.enabled, "tls", false, "speak TLS; --ca and --cert imply it (default $PRECEPT_TLS)")
	cmd.Flags().StringVar(&t.CA, "ca", "", "trust only the authorities in this PEM `file` (default $PRECEPT_CA, else the host's)")
	cmd.Flags().StringVar(&t.Cert, "cert", "", "show the client certificate in this PEM `file` (default $PRECEPT_CERT)")
	cmd.Flags().StringVar(&t.Key, "key", "", "the PEM `file` of that certificate's private key (default $PRECEPT_KEY)")
	return t
}

// isWanted reports whether to speak TLS. Only --tls=false wins over a file that the environment names.
func (t *ClientTLS) isWanted() (bool, error) {
	hasFileFlag := t.isSet("ca") || t.isSet("cert") || t.isSet("key") // even if empty: a token must never fall back to plaintext
	if t.isSet("tls") && !t.enabled && hasFileFlag {
		return false, errors.New("--ca, --cert and --key are for TLS; leave them out, or leave out --tls=false")
	} else if t.isSet("tls") {
		return t.enabled, nil
	}
	on, err := strconv.ParseBool(cmp.Or(os.Getenv("PRECEPT_TLS"), "false"))
	if err != nil {
		return false, fmt.Errorf("PRECEPT_TLS is %q; set it to true or false", os.Getenv("PRECEPT_TLS"))
	}
	return on || hasFileFlag || t.CA+t.Cert+t.Key != "", nil
}

// Load reads the PEM files. It returns nil where TLS is not wanted.
func (t *ClientTLS) Load() (*tls.Config, error) {
	t.CA = cmp.Or(t.CA, os.Getenv("PRECEPT_CA"))
	t.Cert = cmp.Or(t.Cert, os.Getenv("PRECEPT_CERT"))
	t.Key = cmp.Or(t.Key, os.Getenv("PRECEPT_KEY"))
	wanted, err := t.isWanted()
	if err != nil || !wanted {
		return nil, err
	} else if (t.Cert == "") != (t.Key == "") {
		return nil, errors.New("a client certificate needs both --cert and --key, or PRECEPT_CERT and PRECEPT_KEY; name a PEM file with each")
	}
	t.config = &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CA != "" {
		t.config.RootCAs, err = readAuthorities("--ca", t.CA)
	}
	if err == nil && t.Cert != "" {
		t.config.Certificates, err = readKeyPair("--cert and --key", t.Cert, t.Key)
	}
	return t.config, err
}

// Diagnose says how the server's TLS differs from this side's, or returns nil. gRPC keeps only
// the text of a failed connection, and often just "EOF", so this makes a handshake of its own.
func (t *ClientTLS) Diagnose(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var askedForCert atomic.Bool
	config := cmp.Or(t.config, &tls.Config{}).Clone()
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		askedForCert.Store(true)
		if len(config.Certificates) > 0 {
			return &config.Certificates[0], nil
		}
		return &tls.Certificate{}, nil
	}
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	if err == nil {
		_ = conn.Close() // nothing was sent
	}
	untrusted, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, isPlain := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case t.config == nil && (err == nil || isUntrusted || askedForCert.Load()):
		return fmt.Errorf("%s speaks TLS; add --tls or set PRECEPT_TLS=true, with --ca if its authority is a private one", address)
	case t.config == nil:
		return nil
	case isPlain:
		return fmt.Errorf("%s does not speak TLS; start it with --tls-cert and --tls-key, or leave out --tls, --ca and --cert and their variables", address)
	case isUntrusted:
		return fmt.Errorf("the certificate of %s is not trusted: %w; give its authority with --ca, and a name that it has with --server", address, untrusted.Err)
	case askedForCert.Load() && t.Cert == "":
		return fmt.Errorf("%s admits only clients with a certificate; give yours with --cert and --key", address)
	case askedForCert.Load():
		return fmt.Errorf("%s refused the certificate in %s; give --cert a client certificate that is valid now, from an authority in the server's --tls-client-ca", address, t.Cert)
	}
	return nil
}
