package proxy

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"
)

// A mask is one spelling of a secret, with what is shown in its place. Both are as long, so that a body keeps its length.
type mask struct{ secret, shown []byte }

type masks []mask

func newMask(secret, shown string) mask {
	return mask{[]byte(secret), []byte((shown + strings.Repeat("x", len(secret)))[:len(secret)])}
}

// masksFor returns the spellings in which a host may echo a value.
func masksFor(value, standIn string) (m masks) {
	spellings := []func(string) string{
		func(s string) string { return s }, url.QueryEscape, url.PathEscape, strings.ToLower, strings.ToUpper,
		strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace, strings.NewReplacer(`"`, `\"`, `\`, `\\`, "/", `\/`).Replace, // in JSON
		func(s string) string { return hex.EncodeToString([]byte(s)) },
	}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for offset := range 3 {
			spellings = append(spellings, func(s string) string { return withinBase64(encoding, offset, s) })
		}
	}
	for _, spell := range spellings {
		if secret := spell(value); !slices.ContainsFunc(m, func(known mask) bool { return string(known.secret) == secret }) {
			m = append(m, newMask(secret, spell(standIn)))
		}
	}
	return m
}

// withinBase64 returns the characters that a text alone decides, where it is encoded after some other bytes.
func withinBase64(encoding *base64.Encoding, offset int, text string) string {
	encoded := encoding.EncodeToString(append(make([]byte, offset), text...))
	return encoded[(8*offset+5)/6 : 8*(offset+len(text))/6]
}

// apply masks the secrets in place.
func (m masks) apply(data []byte) {
	for _, one := range m {
		for rest := data; ; {
			at := bytes.Index(rest, one.secret)
			if at < 0 {
				break
			}
			rest = rest[at+copy(rest[at:], one.shown):]
		}
	}
}

func (m masks) applyTo(text string) string {
	data := []byte(text)
	m.apply(data)
	return string(data)
}

func (m masks) isInAnyCase(text string) bool {
	return slices.ContainsFunc(m, func(one mask) bool { return bytes.Contains(bytes.ToLower([]byte(text)), bytes.ToLower(one.secret)) })
}

// unfinished returns the length of the longest end of data that may be the start of a secret.
func (m masks) unfinished(data []byte) (longest int) {
	for _, one := range m {
		for n := min(len(data), len(one.secret)-1); n > longest; n-- {
			if bytes.HasSuffix(data, one.secret[:n]) {
				longest = n
			}
		}
	}
	return longest
}

// A maskingReader masks a stream. It holds back only bytes that may start a secret, so that events flow as they come.
type maskingReader struct {
	from  io.Reader
	masks masks
	// leeway is how many such bytes it gives all the same, at the risk that a secret's first few are seen.
	leeway int

	data  []byte // read and masked
	given int    // how much of data has been given
	ready int    // how much of it may be
	open  int    // how much of its end may start a secret, and so must be kept
	err   error
}

func (r *maskingReader) Read(b []byte) (int, error) {
	for r.given >= r.ready && r.err == nil && len(b) > 0 {
		r.fill(b)
	}
	if r.given >= r.ready {
		return 0, r.err
	}
	n := copy(b, r.data[r.given:r.ready])
	r.given += n
	return n, nil
}

func (r *maskingReader) fill(scratch []byte) {
	var n int
	n, r.err = r.from.Read(scratch)
	done := len(r.data) - r.open
	r.data = append(slices.Delete(r.data, 0, done), scratch[:n]...)
	r.given -= done
	r.masks.apply(r.data)
	r.open, r.ready = r.masks.unfinished(r.data), len(r.data)
	if r.open > r.leeway && !errors.Is(r.err, io.EOF) { // a stream that broke off may have done so within a secret
		r.ready -= r.open
	}
}
