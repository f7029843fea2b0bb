package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/internal/base/input"
)

// An Upstream says how to reach one server: by starting a command, or at a URL.
type Upstream struct {
	Name string
	// Prefix goes before the name of each of its tools. No two upstreams may have the same.
	Prefix string

	Command []string
	Dir     string
	Env     []string // all that the command gets

	URL     string
	Headers http.Header

	expanded []string // the variables that were filled in, each as NAME=value
}

var (
	validPrefix = regexp.MustCompile(`^(\w[\w.-]{0,63})?$`)
	jsonString  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	headerName  = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
)

// settingsHint says which settings to check when the server does not answer.
func (u *Upstream) settingsHint() string {
	if u.URL != "" {
		return "URL and its headers"
	}
	return "command, which must speak MCP on its standard output"
}

// SetPrefix refuses a prefix that no action's name could start with.
func (u *Upstream) SetPrefix(prefix string) error {
	u.Prefix = prefix
	if !validPrefix.MatchString(prefix) {
		return fmt.Errorf(`%s cannot start a tool's name; give a prefix of up to 64 letters, digits and "_.-"`, input.Quote(prefix))
	}
	return nil
}

// Command returns the upstream for a command that was given on the command line. It gets the whole environment.
func (e Environment) Command(args []string) Upstream {
	return Upstream{Name: filepath.Base(args[0]), Command: args, Env: e}
}

// URL returns the upstream for an address that was given on the command line. Each header is "Name: value".
func (e Environment) URL(address string, headers []string) (Upstream, error) {
	var u Upstream
	if err := e.setURL(&u, address); err != nil {
		return u, fmt.Errorf("--url: %w", err)
	}
	for _, header := range headers {
		name, value, hasColon := strings.Cut(header, ":")
		if !hasColon {
			return u, errors.New(`--header: write it like 'Authorization: Bearer ${API_TOKEN}'`)
		}
		if err := e.setHeader(&u, name, value); err != nil {
			return u, fmt.Errorf("--header: %w", err)
		}
	}
	return u, nil
}

// The errors of setURL and setHeader quote no value, since it may be a credential.
func (e Environment) setURL(u *Upstream, text string) (err error) {
	if u.URL, err = e.expand(u, text); err != nil {
		return err
	}
	address, err := url.Parse(u.URL)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return errors.New("this is not a URL that starts with https:// or http://; give the server's MCP endpoint")
	}
	u.Name = cmp.Or(u.Name, address.Host)
	u.Headers = http.Header{}
	return nil
}

func (e Environment) setHeader(u *Upstream, name, text string) error {
	value, err := e.expand(u, text)
	value = strings.TrimSpace(value)
	switch {
	case err != nil:
		return err
	case !headerName.MatchString(name):
		return errors.New(`this is not a header's name; use letters, digits and "-"`)
	case strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r == 0x7f }):
		return fmt.Errorf("the value of %s has a line break or a control character; remove it", name)
	}
	u.Headers.Set(name, value)
	return nil
}

// Read returns the upstreams of a file, which is the `mcpServers` JSON of MCP hosts, or the same as YAML.
func (e Environment) Read(f input.File) ([]Upstream, error) {
	var problems input.Problems
	var all []Upstream
	docs := input.SecretYAML(asYAML(f), &problems)
	for i, doc := range docs {
		if i > 0 {
			doc.Errorf(`the file is one YAML document; remove the "---"`)
			break
		}
		for name, body := range doc.Fields("the file", "mcpServers!")["mcpServers"].Entries() {
			u, enabled := e.readUpstream(name, body)
			if j := slices.IndexFunc(all, func(other Upstream) bool { return other.Prefix == u.Prefix }); enabled && j >= 0 {
				name.Errorf("%s has the prefix %q too, so their tools could not be told apart; give each its own", input.Quote(all[j].Name), u.Prefix)
			} else if enabled {
				all = append(all, u)
			}
		}
	}
	if err := problems.Err(); err != nil {
		return nil, err
	} else if len(all) == 0 {
		return nil, &input.Error{File: f.Name, Message: `it names no server that is enabled; write {"mcpServers": {"NAME": {"command": "…"}}}`}
	}
	return all, nil
}

// asYAML respells the escapes of JSON that the YAML reader lacks: "\/", and surrogate pairs. Each line keeps its number.
func asYAML(f input.File) input.File {
	if jsontext.Value(f.Text).IsValid(likeSDK) {
		f.Text = jsonString.ReplaceAllStringFunc(f.Text, func(quoted string) (text string) {
			_ = unmarshal([]byte(quoted), &text) // it is valid
			return strconv.Quote(text)
		})
	}
	return f
}

// scalarText returns a scalar's text. It refuses a null, which would otherwise be passed on as the text "null".
func scalarText(n input.Node) string {
	text := n.String()
	if text != "" && !n.IsSet() {
		n.Errorf("this has no value; give it one, or remove it")
	}
	return text
}

func (e Environment) readUpstream(name, body input.Node) (_ Upstream, enabled bool) {
	keys := body.Fields("a server", "type", "command", "args", "env", "cwd", "url", "headers", "prefix", "disabled")
	u := Upstream{Name: name.String()}
	if keys["disabled"].Bool() {
		return u, false
	}
	check := func(at input.Node, err error) {
		if err != nil {
			at.Errorf("%v", err)
		}
	}
	text := func(n input.Node) string {
		text, err := e.expand(&u, scalarText(n))
		check(n, err)
		return text
	}
	if keys["prefix"].IsSet() {
		check(keys["prefix"], u.SetPrefix(keys["prefix"].String()))
	} else {
		check(name, u.SetPrefix(u.Name+"__"))
	}
	kind := keys["type"].OneOf("stdio", "http", "streamable-http", "streamablehttp")
	switch hasCommand, hasURL := keys["command"].IsSet(), keys["url"].IsSet(); {
	case hasCommand == hasURL:
		name.Errorf(`a server needs either the key "command" or the key "url"`)
	case hasCommand && (keys["headers"].IsSet() || kind != "" && kind != "stdio"):
		name.Errorf(`a server with a "command" has the type stdio, and no "headers"; remove what does not fit`)
	case hasURL && (keys["args"].IsSet() || keys["env"].IsSet() || keys["cwd"].IsSet() || kind == "stdio"):
		name.Errorf(`a server with a "url" has the type http, and no "args", "env" or "cwd"; remove what does not fit`)
	case hasCommand && keys["command"].String() == "":
		keys["command"].Errorf("the command is empty; name the server's program")
	case hasCommand:
		u.Command, u.Dir = []string{text(keys["command"])}, text(keys["cwd"])
		u.Env = e.essentials()
		for _, arg := range keys["args"].List() {
			u.Command = append(u.Command, text(arg))
		}
		for key, value := range keys["env"].Entries() {
			if key.String() == "" || strings.Contains(key.String(), "=") {
				key.Errorf(`this is not a variable's name; write NAME: value`)
			}
			u.Env = append(u.Env, key.String()+"="+text(value))
		}
	default:
		u.Headers = http.Header{}
		check(keys["url"], e.setURL(&u, keys["url"].String()))
		for key, value := range keys["headers"].Entries() {
			check(key, e.setHeader(&u, key.String(), scalarText(value)))
		}
	}
	return u, true
}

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
