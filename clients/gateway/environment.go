package gateway

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	anyReference   = regexp.MustCompile(`\$\{([^}]*)\}?`)
	validReference = regexp.MustCompile(`^\$\{(?:env:)?(\w+)(:-[^}]*)?\}$`)
	// essentialVariable matches what any program needs in order to start, find its files and reach the network.
	essentialVariable = regexp.MustCompile(`(?i)^(PATH|HOME|USER|LOGNAME|SHELL|TERM|TMPDIR|TZ|LANG|LC_\w+|XDG_\w+_HOME|(HTTPS?|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|` +
		`(LOCAL)?APPDATA|COMSPEC|HOMEDRIVE|HOMEPATH|PATHEXT|PROGRAMFILES|SYSTEMDRIVE|SYSTEMROOT|TE?MP|USERNAME|USERPROFILE)=`)
)

// An Environment is the variables, each as NAME=value, that upstreams may be given.
type Environment []string

// NewEnvironment leaves out Precept's own variables, and any other that holds one of its tokens.
func NewEnvironment(all []string, tokens ...string) Environment {
	for _, setting := range all {
		if name, value, _ := strings.Cut(setting, "="); isPreceptVariable(name) && secretName.MatchString(name) {
			tokens = append(tokens, value)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(setting string) bool {
		_, value, _ := strings.Cut(setting, "=")
		return isPreceptVariable(setting) || slices.ContainsFunc(tokens, func(token string) bool {
			token = strings.TrimSpace(token)
			return len(token) >= minSecretLength && strings.Contains(value, token)
		})
	})
}

func isPreceptVariable(name string) bool { return strings.HasPrefix(strings.ToUpper(name), "PRECEPT_") }

// essentials returns the variables that a server from a config file starts with, so that it gets no other server's credentials.
func (e Environment) essentials() []string {
	return slices.DeleteFunc(slices.Clone(e), func(setting string) bool { return !essentialVariable.MatchString(setting) })
}

// expand fills in each ${NAME} and ${NAME:-default}, and notes on the upstream what it used.
func (e Environment) expand(u *Upstream, text string) (_ string, err error) {
	text = anyReference.ReplaceAllStringFunc(text, func(written string) string {
		m := validReference.FindStringSubmatch(written)
		if m == nil {
			err = errors.New("a ${ names no variable; write ${NAME} or ${NAME:-default}")
			return ""
		}
		name, value := m[1], ""
		i := slices.IndexFunc(e, func(setting string) bool { return strings.HasPrefix(setting, name+"=") })
		if i >= 0 {
			value = e[i][len(name)+1:]
			u.expanded = append(u.expanded, e[i])
		}
		switch {
		case isPreceptVariable(name):
			err = fmt.Errorf("%s is Precept's own, and no upstream gets it; give the upstream a credential of its own", name)
		case value == "" && m[2] != "":
			return strings.TrimPrefix(m[2], ":-")
		case i < 0:
			err = fmt.Errorf("%s is not set, or holds a token of Precept's; set it, or write ${%[1]s:-default}", name)
		}
		return value
	})
	return text, err
}
