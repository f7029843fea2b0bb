package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// shortestSecret keeps a value such as "true" or "1" from being cut out of every result.
const shortestSecret = 8

var (
	// otherKey matches the keys that are names of columns, or are public.
	otherKey   = regexp.MustCompile(`(?i)(primary|foreign|partition|sort|cache|project|public)[-_]?key$`)
	secretName = regexp.MustCompile(`(?i)(key|token|secret|passw(or)?d|credentials?)$|(^|[-_])(token|secret|passw(or)?d|pass|pat|auth|authorization|cookie|dsn|sig|signature)($|[-_])`)
)

// secrets replaces an upstream's credentials, which servers are apt to repeat in their errors.
type secrets struct {
	*strings.Replacer
	any bool
}

// secretsOf finds the values whose names say that they are secret, and the passwords in URLs.
func secretsOf(u Upstream) secrets {
	var found []string
	var consider func(name, value string)
	consider = func(name, value string) {
		if secretName.MatchString(name) && !otherKey.MatchString(name) {
			_, afterScheme, _ := strings.Cut(value, " ") // as in "Bearer …"
			found = append(found, value, afterScheme, url.QueryEscape(value))
		}
		if address, err := url.Parse(value); err == nil && address.Host != "" {
			password, _ := address.User.Password()
			_, written, _ := strings.Cut(address.User.String(), ":")
			found = append(found, password, written)
			for key, values := range address.Query() {
				consider(key, values[0])
			}
		}
	}
	consider("", u.URL)
	for name := range u.Headers {
		consider(name, u.Headers.Get(name))
	}
	for _, setting := range slices.Concat(u.Env, u.expanded) {
		name, value, _ := strings.Cut(setting, "=")
		consider(name, value)
	}
	for i, arg := range u.Command {
		if flag, value, joined := strings.Cut(arg, "="); joined && strings.HasPrefix(flag, "-") {
			consider(flag, value)
		} else if i > 0 && strings.HasPrefix(u.Command[i-1], "-") && !strings.Contains(u.Command[i-1], "=") {
			consider(u.Command[i-1], arg)
		} else {
			consider("", arg)
		}
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // one may start another
	var pairs []string
	for _, secret := range found {
		if len(secret) >= shortestSecret {
			pairs = append(pairs, secret, "(secret)")
		}
	}
	return secrets{strings.NewReplacer(pairs...), len(pairs) > 0}
}

// hide replaces them in each string of some JSON, however it is escaped. It returns nil for what is not JSON.
func (s secrets) hide(text []byte) []byte {
	if !s.any {
		return text
	}
	var out bytes.Buffer
	lenient := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	for d, e := jsontext.NewDecoder(bytes.NewReader(text), lenient...), jsontext.NewEncoder(&out, lenient...); ; {
		token, err := d.ReadToken()
		if errors.Is(err, io.EOF) {
			return out.Bytes()
		} else if err == nil && token.Kind() == '"' {
			token = jsontext.String(s.Replace(token.String()))
		}
		if err != nil || e.WriteToken(token) != nil {
			return nil
		}
	}
}
