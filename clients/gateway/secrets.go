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

// minSecretLength keeps a value such as "true" or "1" from being cut out of every result.
const minSecretLength = 8

var (
	// harmlessKey matches the names of keys that are columns of a table, or are public.
	harmlessKey = regexp.MustCompile(`(?i)(primary|foreign|partition|sort|cache|project|public)[-_]?key$`)
	secretName  = regexp.MustCompile(`(?i)(key|token|secret|passw(or)?d|credentials?)$|(^|[-_])(token|secret|passw(or)?d|pass|pat|auth|authorization|cookie|dsn|sig|signature)($|[-_])`)
)

// A secretHider replaces an upstream's credentials, which servers are apt to repeat in their errors.
type secretHider struct {
	*strings.Replacer
	hasSecrets bool
}

// secretsOf finds the values whose names say that they are secret, and the passwords in URLs.
func secretsOf(u Upstream) secretHider {
	var found []string
	var collect func(name, value string)
	collect = func(name, value string) {
		if secretName.MatchString(name) && !harmlessKey.MatchString(name) {
			_, afterScheme, _ := strings.Cut(value, " ") // as in "Bearer …"
			found = append(found, value, afterScheme, url.QueryEscape(value))
		}
		if address, err := url.Parse(value); err == nil && address.Host != "" {
			password, _ := address.User.Password()
			_, escaped, _ := strings.Cut(address.User.String(), ":")
			found = append(found, password, escaped)
			for key, values := range address.Query() {
				collect(key, values[0])
			}
		}
	}
	collect("", u.URL)
	for name := range u.Headers {
		collect(name, u.Headers.Get(name))
	}
	for _, setting := range slices.Concat(u.Env, u.expanded) {
		name, value, _ := strings.Cut(setting, "=")
		collect(name, value)
	}
	for i, arg := range u.Command {
		if flag, value, joined := strings.Cut(arg, "="); joined && strings.HasPrefix(flag, "-") {
			collect(flag, value)
		} else if i > 0 && strings.HasPrefix(u.Command[i-1], "-") && !strings.Contains(u.Command[i-1], "=") {
			collect(u.Command[i-1], arg)
		} else {
			collect("", arg)
		}
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // longest first, since one may be a prefix of another
	var pairs []string
	for _, secret := range found {
		if len(secret) >= minSecretLength {
			pairs = append(pairs, secret, "(secret)")
		}
	}
	return secretHider{strings.NewReplacer(pairs...), len(pairs) > 0}
}

// hide replaces the secrets in each string of some JSON, however it is escaped. It returns nil for what is not JSON.
func (s secretHider) hide(text []byte) []byte {
	if !s.hasSecrets {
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
