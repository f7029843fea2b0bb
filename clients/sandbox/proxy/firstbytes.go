package proxy

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"regexp"
	"time"
)

// accessDeniedAlert is the TLS record of the fatal alert access_denied.
const accessDeniedAlert = "\x15\x03\x03\x00\x02\x02\x31"

// startsTLS takes any kind of record for TLS, since some servers pass over others ahead of the ClientHello.
// On the ports of HTTPS it takes SSL 2's form too, which names no host, and with which some servers still start TLS.
func startsTLS(first []byte, port uint16) bool {
	return len(first) > 0 && (first[0] >= 0x14 && first[0] <= 0x18 || first[0] >= 0x80 && (port == 443 || port == 8443))
}

// checkClientHello reads a ClientHello, and returns its bytes if it names the target. One address may serve many hosts, and
// picks among them by that name.
func checkClientHello(c net.Conn, to target) ([]byte, error) {
	var hello *tls.ClientHelloInfo
	recorder := &recordingConn{Conn: c}
	_ = c.SetReadDeadline(time.Now().Add(setupTimeout))
	_ = tls.Server(recorder, &tls.Config{GetConfigForClient: func(h *tls.ClientHelloInfo) (*tls.Config, error) {
		hello = h
		return nil, errors.ErrUnsupported // which ends the handshake
	}}).Handshake()
	_ = c.SetReadDeadline(time.Time{})
	if hello == nil {
		return nil, errors.New("its TLS does not start with a ClientHello")
	}
	_, notAnAddress := netip.ParseAddr(to.host)
	named, _ := parseHost(hello.ServerName)
	if named == to.host || hello.ServerName == "" && notAnAddress == nil {
		return recorder.read, nil
	}
	return nil, fmt.Errorf("its TLS handshake names %.253s", cmp.Or(hello.ServerName, "no host"))
}

// A recordingConn keeps what is read from it, up to a limit, and drops what is written.
type recordingConn struct {
	net.Conn
	read []byte
}

func (c *recordingConn) Read(b []byte) (int, error) {
	if len(c.read) > maxHeaderBytes {
		return 0, io.ErrShortBuffer
	}
	n, err := c.Conn.Read(b)
	c.read = append(c.read, b[:n]...)
	return n, err
}

func (c *recordingConn) Write(b []byte) (int, error) { return len(b), nil }

// startsRequest matches how programs start an HTTP request.
var startsRequest = regexp.MustCompile(`^[A-Z-]+ (/|\* HTTP/|https?://)`)

var errDisguisedHTTP = errors.New("it sent HTTP in a form whose Host header cannot be checked")

// notHTTP fails a stream whose first line turns out to be an HTTP request after all, as when that comes a byte at a time.
// It does so before the host has the whole line.
type notHTTP struct {
	io.Reader
	tail   []byte // the first line's last few bytes so far
	passed bool
}

func (r *notHTTP) Read(b []byte) (int, error) {
	const mark = "HTTP/"
	n, err := r.Reader.Read(b)
	if r.passed {
		return n, err
	}
	text := append(r.tail, b[:n]...)
	if len(r.tail) == 0 { // servers pass over blank lines ahead of a request
		text = bytes.TrimLeft(text, " \t\r\n")
	}
	line, _, ended := bytes.Cut(text, []byte("\n"))
	if bytes.Contains(bytes.ToUpper(line), []byte(mark)) {
		return 0, errDisguisedHTTP
	}
	r.tail, r.passed = bytes.Clone(line[max(0, len(line)-len(mark)):]), ended
	return n, err
}
