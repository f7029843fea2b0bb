package authzen

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// maxTried is how many actions one page of a search may try. Each is a call of ListOptions.
const maxTried = 100

// A Searcher answers one agent's action searches.
type Searcher struct {
	Agent  string
	Schema *schema.Schema
	// Actions are those that the agent was granted, in order of name.
	Actions     []string
	ListOptions func(*preceptv1.ListOptionsRequest) (*preceptv1.ListOptionsResponse, error)
}

type search struct {
	Subject  *entity `json:"subject"`
	Resource *entity `json:"resource"`
	Page     struct {
		Token string `json:"token"`
		Limit uint   `json:"limit"`
	} `json:"page"`
}

type searchAnswer struct {
	Page struct {
		NextToken string `json:"next_token"`
		Count     int    `json:"count"`
	} `json:"page"`
	Results []foundAction `json:"results"`
}

type foundAction struct {
	Name string `json:"name"`
}

// A cursor is what a page's token holds.
type cursor struct {
	From  string // the first action to try
	Limit uint
	Query string // a digest of the subject and the resource
}

// Search answers the body of an action search, with the actions on its resource that are OPEN for its subject.
func (s Searcher) Search(body []byte) ([]byte, error) {
	var q search
	if err := decode(body, &q); err != nil {
		return nil, err
	}
	if err := cmp.Or(q.Subject.check("subject"), q.Resource.check("resource")); err != nil {
		return nil, err
	}
	principal, err := q.Subject.principal(s.Schema, s.Agent)
	if err != nil {
		return nil, err
	}
	at, err := q.cursor()
	if err != nil {
		return nil, err
	}
	var answer searchAnswer
	first, _ := slices.BinarySearch(s.Actions, at.From)
	tried := 0
	for _, name := range s.Actions[first:] {
		ways := s.argsWith(q.Resource, name)
		if len(ways) == 0 {
			continue
		} else if tried == maxTried || at.Limit > 0 && uint(len(answer.Results)) == at.Limit {
			at.From = name
			answer.Page.NextToken = at.token()
			break
		}
		tried++
		if open, err := s.isOpen(principal, name, ways); err != nil {
			return nil, err
		} else if open {
			answer.Results = append(answer.Results, foundAction{name})
		}
	}
	answer.Page.Count = len(answer.Results)
	return json.Marshal(answer)
}

// argsWith returns the arguments that an evaluation of an action would take from a resource, for each argument that
// the resource could be. It returns none where the evaluation would be refused.
func (s Searcher) argsWith(resource *entity, name string) (ways []properties) {
	declared := s.Schema.Actions[name]
	if declared == nil {
		return nil
	}
	fields := declared.Args.Fields
	given := []properties{nil}
	if fitting := resource.fitting(s.Schema, fields); len(fitting) > 0 {
		node, _ := jsontext.AppendQuote(nil, resource.nodeType(s.Schema)+"/"+resource.ID) // it was read from JSON
		given = nil
		for _, f := range fitting {
			given = append(given, properties{f.Name: node})
		}
	}
	isUndeclared := func(arg string) bool {
		return !slices.ContainsFunc(fields, func(f *schema.Field) bool { return f.Name == arg })
	}
	for _, p := range given {
		args, err := evaluation{Action: &action{name, p}, Resource: resource}.args(s.Schema)
		if err == nil && !slices.ContainsFunc(slices.Collect(maps.Keys(args)), isUndeclared) {
			ways = append(ways, args)
		}
	}
	return ways
}

func (s Searcher) isOpen(principal, name string, ways []properties) (bool, error) {
	for _, args := range ways {
		text, _ := json.Marshal(args, json.Deterministic(true)) // it was read from JSON
		page, err := s.ListOptions(&preceptv1.ListOptionsRequest{Principal: principal, Action: name, ArgsJson: string(text)})
		switch tenant.Code(err) {
		case codes.OK, codes.InvalidArgument, codes.NotFound: // an evaluation would deny a bad argument, or an unknown subject
		default:
			return false, err
		}
		if slices.ContainsFunc(page.GetOptions(), func(o *preceptv1.Option) bool { return o.GetOutlook() == preceptv1.Outlook_OUTLOOK_OPEN }) {
			return true, nil
		}
	}
	return false, nil
}

// cursor returns where a page starts. A token keeps its search's limit.
func (q search) cursor() (cursor, error) {
	entities, _ := json.Marshal([]*entity{q.Subject, q.Resource}, json.Deterministic(true)) // they were read from JSON
	query := fmt.Sprintf("%.8x", sha256.Sum256(entities))
	if q.Page.Token == "" {
		return cursor{Limit: q.Page.Limit, Query: query}, nil
	}
	var at cursor
	text, err := base64.RawURLEncoding.DecodeString(q.Page.Token)
	if err != nil || json.Unmarshal(text, &at) != nil || at.Query != query || cmp.Or(q.Page.Limit, at.Limit) != at.Limit {
		return at, input.Errorf("page.token: it is not from this search; keep the subject, the resource and the limit, or leave it out")
	}
	return at, nil
}

func (c cursor) token() string {
	text, _ := json.Marshal(c) // an action's name is UTF-8
	return base64.RawURLEncoding.EncodeToString(text)
}
