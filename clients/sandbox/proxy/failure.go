package proxy

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A failure is why the proxy made no connection, in words for the program and its user.
type failure struct {
	status int
	text   string
	cause  error
}

func (f *failure) Error() string { return f.text }

func (f *failure) Unwrap() error { return f.cause }

// unreachable is the failure of a connection that was allowed.
func unreachable(to target, cause error) error {
	return &failure{status: http.StatusBadGateway, text: fmt.Sprintf("Precept allowed %s, but the connection failed: %v", to, cause)}
}

// printable returns one line of printable ASCII, which no header or terminal can misread. Other characters are escaped.
func printable(text string) string {
	const maxLength = 900
	var line strings.Builder
	for _, r := range strings.Join(strings.Fields(text), " ") {
		switch {
		case line.Len() >= maxLength:
			return line.String() + "..."
		case r >= ' ' && r <= '~':
			line.WriteRune(r)
		default:
			line.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return line.String()
}

// explain returns a failure's status and its text, with no secret in it. It tells the user too.
func (p *Proxy) explain(err error) (status int, text string) {
	status = http.StatusBadRequest
	if f, ok := errors.AsType[*failure](err); ok {
		status = f.status
	}
	text = printable(p.secrets.masks().applyTo(err.Error()))
	if p.ctx.Err() == nil {
		p.notices.tell(text)
	}
	return status, text
}

// answerFailure puts the reason in the status line as well as the body, since of a failed CONNECT most programs show only that.
// net/http writes only the standard phrases, so it takes the connection over.
func (p *Proxy) answerFailure(w http.ResponseWriter, r *http.Request, err error) {
	status, text := p.explain(err)
	if c, _, err := http.NewResponseController(w).Hijack(); err == nil {
		writeFailure(c, r, status, text, tunnelOf(r) != nil)
	}
}

// hidesTunnelFailure matches the programs that show nothing but the status of a failed CONNECT. All are built on libcurl.
var hidesTunnelFailure = regexp.MustCompile(`^(?:curl|git|cargo)[/ ]`)

// refuseTunnel returns the failure of a CONNECT, or for a program that would not show that, answers the first request in
// the tunnel with it. Such a tunnel leads nowhere.
func (p *Proxy) refuseTunnel(w http.ResponseWriter, r *http.Request, to target, cause error) error {
	if !hidesTunnelFailure.MatchString(r.UserAgent()) {
		return cause
	}
	program, err := openTunnel(w)
	if err != nil {
		return cause
	}
	defer hangUp(program)
	status, text := p.explain(cause)
	_ = program.SetDeadline(time.Now().Add(setupTimeout))
	first, c := peek(program)
	if startsTLS(first, to.port) {
		if c, err = p.endTLS(c, to); err != nil {
			return nil //nolint:nilerr // the user has been told, and the program cannot be
		}
	}
	if inner, err := http.ReadRequest(bufio.NewReader(io.LimitReader(c, maxHeaderBytes))); err == nil {
		writeFailure(c, inner, status, text, true)
	}
	return nil
}

// writeFailure answers a request, and closes its connection.
func writeFailure(c net.Conn, r *http.Request, status int, text string, inTunnel bool) {
	const drainTime, maxDrained = time.Second, 1 << 20
	defer hangUp(c)
	length := len(text) + 1
	if inTunnel && strings.HasPrefix(r.UserAgent(), "curl/") {
		length++ // curl takes any whole response for a success; this one it prints, and then fails
	}
	_ = c.SetDeadline(time.Now().Add(setupTimeout))
	_, _ = fmt.Fprintf(c, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: nosniff\r\n"+
		"Content-Length: %d\r\nConnection: close\r\n\r\n%[2]s\n", status, text, length)
	_ = closeWrite(c)
	_ = c.SetDeadline(time.Now().Add(drainTime))
	_, _ = io.CopyN(io.Discard, c, maxDrained) // closing with a request unread would reset the connection, and lose the answer
}

// notices tells the user of each failure once.
type notices struct {
	mu   sync.Mutex
	to   io.Writer
	seen map[string]bool
}

func (n *notices) tell(text string) {
	const maxNotices = 200
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.seen) >= maxNotices {
		text = "Further refused connections are only in Precept's log."
	}
	if !n.seen[text] {
		n.seen[text] = true
		_, _ = fmt.Fprintf(n.to, "precept: %s\n", text)
	}
}
