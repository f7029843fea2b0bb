package proxy

import (
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"
)

// A Credential is one item of the obligation "credentials".
type Credential struct {
	// Variable has the real value outside the sandbox, and a stand-in inside.
	Variable string `json:"variable"`
	// Hosts are the only ones that get the real value.
	Hosts []string `json:"hosts"`
}

// A secret is a credential whose variable is set.
type secret struct {
	variable, value, standIn string
	hosts                    []string
	masks                    masks
}

type secrets []*secret

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// readSecrets joins the credentials that name one variable, and skips those whose variable is not set.
func readSecrets(credentials []Credential, getenv func(string) string) (all secrets, _ error) {
	const minLength = 8 // a shorter value would be found, and masked, in ordinary responses
	for _, c := range credentials {
		hosts, err := c.check()
		if err != nil {
			return nil, fmt.Errorf("the credential %.100q: %w", c.Variable, err)
		}
		value := strings.TrimSpace(getenv(c.Variable))
		switch i := slices.IndexFunc(all, func(s *secret) bool { return s.variable == c.Variable }); {
		case i >= 0:
			all[i].hosts = append(all[i].hosts, hosts...)
		case value == "":
		case len(value) < minLength || strings.ContainsFunc(value, unicode.IsControl):
			return nil, fmt.Errorf("%s is no credential, which is one line of at least %d characters; correct it, or unset it", c.Variable, minLength)
		default:
			standIn := newStandIn(len(value))
			all = append(all, &secret{c.Variable, value, standIn, hosts, masksFor(value, standIn)})
		}
	}
	return all, nil
}

// check returns a credential's hosts in their usual spelling.
func (c Credential) check() (hosts []string, _ error) {
	name := strings.ToUpper(c.Variable)
	if !variableName.MatchString(name) || strings.HasPrefix(name, "PRECEPT_") || slices.Contains(slices.Concat(proxyVariables, trustVariables), name) {
		return nil, errors.New("that cannot be its variable; name one such as GH_TOKEN")
	}
	for _, listed := range c.Hosts {
		host, err := parseHost(listed)
		if err != nil {
			return nil, fmt.Errorf("%.100q is not a host; give exact names such as api.github.com, with no port or wildcard", listed)
		}
		hosts = append(hosts, host)
	}
	return hosts, nil
}

// newStandIn returns a random text that is as long as the real value, unless that is too short to be unique.
func newStandIn(length int) string {
	const minLength = 24
	standIn := "standin"
	for len(standIn) < max(length, minLength) {
		standIn += rand.Text()
	}
	return standIn[:max(length, minLength)]
}

func (all secrets) boundTo(host string) secrets {
	return slices.DeleteFunc(slices.Clone(all), func(s *secret) bool { return !slices.Contains(s.hosts, host) })
}

func (all secrets) masks() (m masks) {
	for _, s := range all {
		m = append(m, s.masks...)
	}
	return m
}

// reveal puts the real values in place of the stand-ins in a text.
func (all secrets) reveal(text string) string {
	for _, s := range all {
		text = strings.ReplaceAll(text, s.standIn, s.value)
	}
	return text
}

// describesRequest matches the headers that never authenticate, and that hosts store, show or send back in pieces.
var describesRequest = regexp.MustCompile(`(?i)^(user-agent|referer|origin|from|link|slug|range|(accept|content|if|access-control)(-.*)?|x-.*-meta-.*)$`)

// revealIn puts the real values in a request's headers. It returns whether it did, and the masks for what it encoded.
func (all secrets) revealIn(header http.Header) (revealed bool, encoded masks) {
	for name, values := range header {
		if describesRequest.MatchString(name) {
			continue
		}
		for i, sent := range values {
			values[i] = all.reveal(sent)
			scheme, sentPair, _ := strings.Cut(sent, " ")
			pair, err := base64.StdEncoding.DecodeString(sentPair)
			if realPair := all.reveal(string(pair)); err == nil && strings.EqualFold(scheme, "Basic") && realPair != string(pair) {
				inBase64 := base64.StdEncoding.EncodeToString([]byte(realPair))
				values[i] = scheme + " " + inBase64
				encoded = append(encoded, newMask(inBase64, sentPair))
			}
			revealed = revealed || values[i] != sent
		}
	}
	return revealed, encoded
}

// A credentialTransport sends one request to a host that credentials are bound to, and masks every secret in the response.
type credentialTransport struct {
	// ctx replaces the request's own, through which ReverseProxy would pass on 1xx responses unmasked.
	ctx        context.Context
	next       http.RoundTripper
	bound, all secrets
}

func (t *credentialTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	var connected atomic.Bool
	req = req.Clone(httptrace.WithClientTrace(t.ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}))
	revealed, encoded := t.bound.revealIn(req.Header)
	masks := append(encoded, t.all.masks()...)
	if revealed {
		req.Header.Del("Range") // an echo that came in parts could not be masked
	}
	req.Header.Del("Sec-WebSocket-Extensions") // nor could one that is compressed
	encoding := "identity"
	if req.Method != http.MethodHead && req.Header.Get("Range") == "" && strings.Contains(req.Header.Get("Accept-Encoding"), "gzip") {
		encoding = "gzip"
	}
	req.Header.Set("Accept-Encoding", encoding)
	res, err := t.next.RoundTrip(req)
	if err != nil && connected.Load() && t.ctx.Err() == nil {
		return nil, errors.New("the host gave no valid response") // the error may quote it, in a spelling that no mask has
	} else if err != nil {
		return nil, err
	}
	masked, err := maskResponse(res, masks)
	if err != nil {
		_ = res.Body.Close()
	}
	return masked, err
}

// maskResponse returns a response with no secret in it, and with no trailers or status phrase.
func maskResponse(res *http.Response, m masks) (*http.Response, error) {
	masked := *res
	masked.Status, masked.Trailer, masked.Header = "", nil, http.Header{}
	for name, values := range res.Header {
		if m.isInAnyCase(name) {
			continue
		}
		for _, value := range values {
			masked.Header.Add(name, m.applyTo(value))
		}
	}
	var body io.Reader = res.Body
	switch encoding := strings.ToLower(strings.Join(res.Header.Values("Content-Encoding"), ",")); {
	case encoding == "" || encoding == "identity" || res.Body == http.NoBody:
	case encoding == "gzip":
		unzipped, err := gzip.NewReader(res.Body)
		if err != nil {
			return nil, fmt.Errorf("its response is not gzip: %w", err)
		}
		body, masked.ContentLength = unzipped, -1
		masked.Header.Del("Content-Encoding")
		masked.Header.Del("Content-Length")
	default:
		return nil, errors.New("its response has an encoding other than gzip, in which a credential could not be masked")
	}
	reader := &maskingReader{from: body, masks: m}
	upgraded, isWebSocket := res.Body.(io.Writer) // ReverseProxy writes to the body only after a 101
	if isWebSocket {
		reader.leeway = 3 // a message may end in any byte, and the next may wait for its answer
	} else if res.StatusCode == http.StatusSwitchingProtocols {
		return nil, errors.New("it switched to no protocol")
	}
	masked.Body = struct {
		io.Reader
		io.Writer
		io.Closer
	}{reader, upgraded, res.Body}
	return &masked, nil
}
