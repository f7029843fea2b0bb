package main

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

// A transport is how a command's flags and the environment say to reach the server: with TLS, or without.
type transport struct {
	given         func(flag string) bool
	secure        bool
	ca, cert, key string

	config *tls.Config // nil without TLS
}

func transportFlags(cmd *cobra.Command) *transport {
	t := &transport{given: cmd.Flags().Changed}
	cmd.Flags().BoolVar(&t.secure, "tls", false, "speak TLS; --ca and --cert imply it (default $PRECEPT_TLS)")
	cmd.Flags().StringVar(&t.ca, "ca", "", "trust only the authorities in this PEM `file` (default $PRECEPT_CA, else the host's)")
	cmd.Flags().StringVar(&t.cert, "cert", "", "show the client certificate in this PEM `file` (default $PRECEPT_CERT)")
	cmd.Flags().StringVar(&t.key, "key", "", "the PEM `file` of that certificate's private key (default $PRECEPT_KEY)")
	return t
}

// wanted reports whether to speak TLS. Only --tls=false wins over a file that the environment names.
func (t *transport) wanted() (bool, error) {
	flagged := t.given("ca") || t.given("cert") || t.given("key") // even if empty: a token must never fall back to plaintext
	if t.given("tls") && !t.secure && flagged {
		return false, errors.New("--ca, --cert and --key are for TLS; leave them out, or leave out --tls=false")
	} else if t.given("tls") {
		return t.secure, nil
	}
	on, err := strconv.ParseBool(cmp.Or(os.Getenv("PRECEPT_TLS"), "false"))
	if err != nil {
		return false, fmt.Errorf("PRECEPT_TLS is %q; set it to true or false", os.Getenv("PRECEPT_TLS"))
	}
	return on || flagged || t.ca+t.cert+t.key != "", nil
}

// read sets config from the files.
func (t *transport) read() error {
	t.ca, t.cert, t.key = cmp.Or(t.ca, os.Getenv("PRECEPT_CA")), cmp.Or(t.cert, os.Getenv("PRECEPT_CERT")), cmp.Or(t.key, os.Getenv("PRECEPT_KEY"))
	secure, err := t.wanted()
	if err != nil || !secure {
		return err
	} else if (t.cert == "") != (t.key == "") {
		return errors.New("a client certificate needs both --cert and --key, or PRECEPT_CERT and PRECEPT_KEY; name a PEM file with each")
	}
	t.config = &tls.Config{MinVersion: tls.VersionTLS12}
	if t.ca != "" {
		t.config.RootCAs, err = readAuthorities("--ca", t.ca)
	}
	if err == nil && t.cert != "" {
		t.config.Certificates = make([]tls.Certificate, 1)
		t.config.Certificates[0], err = readKeyPair("--cert and --key", t.cert, t.key)
	}
	return err
}

// mismatch says how the server's TLS differs from this side's, or returns nil. gRPC keeps only
// the text of a failed connection, and often just "EOF", so this makes a handshake of its own.
func (t *transport) mismatch(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var asked atomic.Bool
	config := cmp.Or(t.config, &tls.Config{}).Clone()
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		asked.Store(true)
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
	case t.config == nil && (err == nil || isUntrusted || asked.Load()):
		return fmt.Errorf("%s speaks TLS; add --tls or set PRECEPT_TLS=true, with --ca if its authority is a private one", address)
	case t.config == nil:
		return nil
	case isPlain:
		return fmt.Errorf("%s does not speak TLS; start it with --tls-cert and --tls-key, or leave out --tls, --ca and --cert and their variables", address)
	case isUntrusted:
		return fmt.Errorf("the certificate of %s is not trusted: %w; give its authority with --ca, and a name that it has with --server", address, untrusted.Err)
	case asked.Load() && t.cert == "":
		return fmt.Errorf("%s admits only clients with a certificate; give yours with --cert and --key", address)
	case asked.Load():
		return fmt.Errorf("%s refused the certificate in %s; give --cert a client certificate that is valid now, from an authority in the server's --tls-client-ca", address, t.cert)
	}
	return nil
}
