package gateway

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// ours starts the names of Precept's own variables.
const ours = "PRECEPT_"

var (
	reference = regexp.MustCompile(`\$\{([^}]*)\}?`)
	variable  = regexp.MustCompile(`^\$\{(?:env:)?(\w+)(:-[^}]*)?\}$`)
	// basic matches what any program needs in order to start, find its files and reach the network.
	basic = regexp.MustCompile(`(?i)^(PATH|HOME|USER|LOGNAME|SHELL|TERM|TMPDIR|TZ|LANG|LC_\w+|XDG_\w+_HOME|(HTTPS?|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|` +
		`(LOCAL)?APPDATA|COMSPEC|HOMEDRIVE|HOMEPATH|PATHEXT|PROGRAMFILES|SYSTEMDRIVE|SYSTEMROOT|TE?MP|USERNAME|USERPROFILE)=`)
)

// An Environment is the variables, each as NAME=value, that upstreams may be given.
type Environment []string

// NewEnvironment leaves out Precept's own variables, and any other that holds one of its tokens.
func NewEnvironment(all []string, tokens ...string) Environment {
	for _, setting := range all {
		if name, value, _ := strings.Cut(setting, "="); isOurs(name) && secretName.MatchString(name) {
			tokens = append(tokens, value)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(setting string) bool {
		_, value, _ := strings.Cut(setting, "=")
		return isOurs(setting) || slices.ContainsFunc(tokens, func(token string) bool {
			token = strings.TrimSpace(token)
			return len(token) >= shortestSecret && strings.Contains(value, token)
		})
	})
}

func isOurs(name string) bool { return strings.HasPrefix(strings.ToUpper(name), ours) }

// basics is what a server in a file starts with, so that it gets no other server's credentials.
func (e Environment) basics() []string {
	return slices.DeleteFunc(slices.Clone(e), func(setting string) bool { return !basic.MatchString(setting) })
}

// expand fills in each ${NAME} and ${NAME:-default}, and notes on the upstream what it used.
func (e Environment) expand(u *Upstream, text string) (_ string, err error) {
	text = reference.ReplaceAllStringFunc(text, func(written string) string {
		m := variable.FindStringSubmatch(written)
		if m == nil {
			err = errors.New("a ${ names no variable; write ${NAME} or ${NAME:-default}")
			return ""
		}
		name, value := m[1], ""
		i := slices.IndexFunc(e, func(setting string) bool { return strings.HasPrefix(setting, name+"=") })
		if i >= 0 {
			value, u.expanded = e[i][len(name)+1:], append(u.expanded, e[i])
		}
		switch {
		case isOurs(name):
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
