// Package live reads a company's systems of record when a decision needs them: PostgreSQL, MySQL, and JSON over HTTP.
// It reads the operator's sources file, and fetches rows. Turning those into facts is left to package ingest,
// and choosing what to fetch to the engine.
package live

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Kind is a kind of system, spelt as its key in a sources file.
type Kind string

// The kinds. A source that only sends events has none.
const (
	Postgres Kind = "postgres"
	MySQL    Kind = "mysql"
	HTTP     Kind = "http"
)

// A Source is one entry of a sources file: how to reach one of the schema's sources. It is never modified.
type Source struct {
	Name  string
	Place *storedv1.Place

	Kind    Kind
	URL     string            // it may hold a password, so no message may quote it
	Headers map[string]string // for HTTP; likewise

	MaxAge      time.Duration // for how long a read may serve further decisions
	Timeout     time.Duration // for all of one decision's reading, its wait for a connection included
	Connections int           // how many reads may be under way at once

	Reads  []*Read
	Events []*Events
}

// A Read says how to fetch a node, one of its lists, or the nodes with some value of an indexed property.
type Read struct {
	Name  string // "Order", "Order.refunds" or "Order.status"
	Place *storedv1.Place
	Map   *storedv1.Text

	Query    string // SQL with one parameter
	Get      string // a path, with {id} where the id goes
	AbsentOn []int  // the HTTP statuses that mean "there is none"

	Rows     string    // the path to the list in an HTTP answer, if it is not to be guessed
	NextPage *NextPage // likewise, how to ask for the next page
}

// NextPage says how an API pages a list. The zero value says that it never does.
type NextPage struct {
	Param string // the query parameter that asks for a page
	From  string // the path to that parameter's next value in an answer, or else:
	Count string // what it counts: "pages" or "rows"
}

// Text returns the read's query or path.
func (r *Read) Text() string { return cmp.Or(r.Query, r.Get) }

// IsOfNode reports whether it fetches one node, and not a list.
func (r *Read) IsOfNode() bool { return !strings.Contains(r.Name, ".") }

// Events says how a source signs the events that it posts for one map.
type Events struct {
	Map       *storedv1.Text
	Signature string // "stripe", "shopify" or "standard"
	Secret    string
}

const (
	defaultTimeout     = 2 * time.Second
	maxTimeout         = time.Minute
	defaultConnections = 8
	maxConnections     = 1000
)

// ParseFile reads a sources file. lookupEnv gives the value of each ${NAME} in a URL, a header or a secret.
func ParseFile(f input.File, lookupEnv func(string) (string, bool)) ([]*Source, error) {
	p := &parser{lookupEnv: lookupEnv}
	docs := input.SecretYAML(f, &p.problems)
	if len(docs) != 1 {
		const message = `a sources file is one YAML document, with a key for each source`
		return nil, cmp.Or[error](p.problems.Err(), &input.Error{File: f.Name, Message: message})
	}
	sources := []*Source{} // nil would mean that there is no file
	for name, body := range docs[0].Entries() {
		sources = append(sources, p.source(name, body))
	}
	return sources, p.problems.Err()
}

type parser struct {
	problems  input.Problems
	lookupEnv func(string) (string, bool)
}

func (p *parser) source(name, body input.Node) *Source {
	keys := body.Fields("a source", "postgres", "mysql", "http", "headers", "max_age", "timeout", "connections", "read", "events")
	s := &Source{
		Name: name.String(), Place: name.Place(), Headers: map[string]string{},
		MaxAge: parseDuration(keys["max_age"], 0), Timeout: parseDuration(keys["timeout"], defaultTimeout), Connections: defaultConnections,
	}
	for _, kind := range []Kind{Postgres, MySQL, HTTP} {
		if address := keys[string(kind)]; address.IsSet() && s.Kind != "" {
			address.Errorf("%s is already read by %s; give each system a source of its own", s.Name, s.Kind)
		} else if address.IsSet() {
			s.Kind, s.URL = kind, p.expand(address)
		}
	}
	for header, text := range keys["headers"].Entries() {
		s.Headers[header.String()] = p.expand(text)
	}
	if n := keys["connections"]; n.IsSet() {
		s.Connections = int(n.Int())
	}
	for readName, read := range keys["read"].Entries() {
		s.Reads = append(s.Reads, parseRead(s.Kind, readName, read))
	}
	for mapName, events := range keys["events"].Entries() {
		s.Events = append(s.Events, p.events(mapName, events))
	}
	switch {
	case len(s.Reads)+len(s.Events) == 0:
		name.Errorf(`%s has neither "read" nor "events"; add one, or remove the source`, s.Name)
	case len(s.Reads) > 0 && s.Kind == "":
		name.Errorf(`%s has nothing to read from; add "postgres", "mysql" or "http", with a URL`, s.Name)
	case len(s.Headers) > 0 && s.Kind != HTTP:
		keys["headers"].Errorf(`only a source with "http" has headers; remove them`)
	case s.Timeout <= 0 || s.Timeout > maxTimeout:
		keys["timeout"].Errorf("a timeout is above zero, and at most 1m")
	case s.Connections < 1 || s.Connections > maxConnections:
		keys["connections"].Errorf("give from 1 to %d connections", maxConnections)
	}
	return s
}

func parseRead(kind Kind, name, body input.Node) *Read {
	known := []string{"query!", "map!"}
	if kind == HTTP || kind == "" && body.Has("get") {
		known = []string{"get!", "map!", "absent_on", "rows", "next_page"}
	}
	keys := body.Fields("a read", known...)
	r := &Read{Name: name.String(), Place: name.Place(), Map: keys["map"].Text(), Query: keys["query"].String(), Get: keys["get"].String()}
	for _, status := range keys["absent_on"].List() {
		if !slices.Contains([]string{"204", "404", "410"}, status.String()) {
			status.Errorf("only 404, 410 and 204 can mean that there is none; any other status is an error")
			continue
		}
		r.AbsentOn = append(r.AbsentOn, int(status.Int()))
	}
	if !validReadName.MatchString(r.Name) {
		name.Errorf("a read is named for a type, or for one of its lists or indexed properties, such as Order or Order.refunds")
	}
	if query := keys["query"]; query.IsSet() && strings.TrimSpace(r.Query) == "" {
		query.Errorf("the query is empty; write a SELECT with one parameter")
	}
	if get := keys["get"]; get.IsSet() {
		checkPath(get)
	}
	r.Rows = keys["rows"].String()
	r.NextPage = parseNextPage(keys["next_page"], r.Get)
	return r
}

var validReadName = regexp.MustCompile(`^[^.\s]+(\.[^.\s]+)?$`)

func checkPath(get input.Node) {
	path := get.String()
	_, err := url.Parse(path)
	switch rest := strings.ReplaceAll(path, idMark, ""); {
	case !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//"):
		get.Errorf("this is a path under the source's URL; start it with one /")
	case strings.ContainsAny(rest, "{}"):
		get.Errorf("only {id} is filled in here; put a key in a header, and write any other brace as %%7B or %%7D")
	case rest == path:
		get.Errorf("the path has no {id}; write that where the id goes")
	case err != nil || strings.ContainsAny(path, "# "):
		get.Errorf("this is not a valid path; write a space as %%20, # as %%23, and %% as %%25")
	}
}

func parseNextPage(n input.Node, get string) *NextPage {
	if !n.IsSet() {
		return nil
	} else if !n.IsMap() {
		n.OneOf("none")
		return &NextPage{}
	}
	keys := n.Fields("next_page", "param!", "from", "count")
	next := &NextPage{Param: keys["param"].String(), From: keys["from"].String(), Count: keys["count"].OneOf("pages", "rows")}
	_, query, _ := strings.Cut(get, "?")
	params, _ := url.ParseQuery(query) // what is valid of it is enough
	if next.Param == "" || (next.From == "") == (next.Count == "") {
		n.Errorf(`give "param", and either "from", the path to the cursor in an answer, or "count"`)
	} else if _, err := strconv.Atoi(params.Get(next.Param)); next.Count != "" && err != nil {
		n.Errorf(`APIs count from 0 or from 1; ask for the first page in "get", as in ?%s=0 or ?%[1]s=1`, next.Param)
	}
	return next
}

func (p *parser) events(mapName, body input.Node) *Events {
	keys := body.Fields("a source's events", "signature!", "secret!")
	return &Events{Map: mapName.Text(), Signature: keys["signature"].OneOf("stripe", "shopify", "standard"), Secret: p.expand(keys["secret"])}
}

func parseDuration(n input.Node, otherwise time.Duration) time.Duration {
	if !n.IsSet() {
		return otherwise
	} else if n.String() == "0" {
		return 0
	}
	d, err := value.ParseDuration(n.String())
	if err != nil {
		n.Errorf("%v", err)
		return otherwise
	} else if d < 0 {
		n.Errorf("a duration here is not below zero")
		return otherwise
	}
	return d
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

// expand returns a scalar with the value of each environment variable that it names.
func (p *parser) expand(n input.Node) string {
	return variable.ReplaceAllStringFunc(n.String(), func(reference string) string {
		name := reference[2 : len(reference)-1]
		text, _ := p.lookupEnv(name)
		if text == "" {
			n.Errorf("the environment variable %s is not set, or is empty; export it", name)
		}
		return text
	})
}
