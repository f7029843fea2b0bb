package tenant

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/options"
	"github.com/precept-graph/precept/internal/engine/sources"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const defaultOptions = 100 // on one page

// ListOptions returns a page of what is open for a principal, and logs that it did.
func (t *Tenant) ListOptions(ctx context.Context, caller *Caller, req *preceptv1.ListOptionsRequest) (*preceptv1.ListOptionsResponse, error) {
	asking := caller
	if caller.Is(access.Analyst) { // who sees what an agent with every right would
		asking = &Caller{Token: &storedv1.Token{Name: caller.GetName(), Roles: []string{access.Agent}, Actions: []string{"*"}, Principal: "*"}}
	} else if !caller.GetOptions() {
		return nil, fmt.Errorf("%w: %s was not granted options; grant it again with --options", access.ErrForbidden, caller.GetName())
	}
	l, err := budget.Answer(ctx, &t.auditor.Large, caller.GetName(), func(ctx context.Context) (*optionLister, error) {
		l := &optionLister{Tenant: t, caller: asking, view: t.graph.Head(), timedOut: map[string]string{}, neighbours: map[string][]value.Ref{}}
		l.now = t.ledger.Now() // after the view, so that no entry in that is later
		return l, l.list(ctx, req)
	})
	if err != nil {
		return nil, err
	}
	e, err := t.writer.RecordOptions(ctx, caller, &storedv1.Options{
		Principal: string(l.principal), Task: caller.GetTask(), ReadAt: l.view.Revision(), Options: l.stored,
	})
	if err != nil {
		return nil, err
	}
	return &preceptv1.ListOptionsResponse{Options: l.options, NextPageToken: l.nextPageToken, Revision: e.GetRevision()}, nil
}

// An optionLister makes one page of options, all on one view and at one time.
type optionLister struct {
	*Tenant
	caller    *Caller
	view      graph.View
	now       value.Instant
	principal value.Ref

	firstPageAt uint64
	isLaterPage bool

	timedOut   map[string]string // see [sources.Reads]
	neighbours map[string][]value.Ref
	scratch    decide.Scratch

	options       []*preceptv1.Option
	stored        []*storedv1.Option
	nextPageToken string
}

// An optionPosition is where a page begins.
type optionPosition struct {
	Action string
	Nodes  []value.Ref

	FirstPageAt uint64 // the revision that the first page read
}

func (l *optionLister) list(ctx context.Context, req *preceptv1.ListOptionsRequest) error {
	actions, given, err := l.parse(ctx, req)
	if err != nil {
		return err
	}
	from := optionPosition{FirstPageAt: l.view.Revision()}
	if token := req.GetPageToken(); token != "" {
		if text, err := base64.RawURLEncoding.DecodeString(token); err != nil || json.Unmarshal(text, &from) != nil {
			return input.Errorf("page_token: it is not one that ListOptions gave; leave it out to start again")
		}
	}
	l.firstPageAt, l.isLaterPage = from.FirstPageAt, req.GetPageToken() != ""
	size := min(cmp.Or(int(req.GetPageSize()), defaultOptions), audit.MaxPage)
	for _, action := range actions {
		if action < from.Action {
			continue
		} else if action > from.Action {
			from.Nodes = nil
		}
		reads := &sources.Reads{}
		asker := l.asker(ctx, action, reads)
		more, err := asker.Choices(given, from.Nodes, func(settled options.Args, position []value.Ref) (bool, error) {
			if len(l.options) == size {
				token, err := json.Marshal(optionPosition{action, position, l.firstPageAt})
				l.nextPageToken = base64.RawURLEncoding.EncodeToString(token)
				return false, err
			}
			*reads = sources.Reads{TimedOut: l.timedOut, DatedAt: &l.now} // each option reads the sources as one decision would
			defer reads.Release()
			option, err := asker.Option(settled)
			l.options, l.stored = append(l.options, option), append(l.stored, storedOption(option, asker.Plan.Action, settled))
			return true, err
		})
		if !more || err != nil {
			return err
		}
	}
	return nil
}

// parse checks a request, and returns its actions in order, and the arguments that it gives.
func (l *optionLister) parse(ctx context.Context, req *preceptv1.ListOptionsRequest) (actions []string, given options.Args, _ error) {
	r, err := l.parseRequest(ctx, l.caller, &preceptv1.ValidateActionRequest{
		Action: req.GetAction(), Args: req.GetArgs(), ArgsJson: req.GetArgsJson(), Principal: req.GetPrincipal(),
	})
	if err != nil {
		return nil, nil, err
	} else if err := l.setPrincipal(ctx, l.caller.ActingFor(r.GetPrincipal())); err != nil {
		return nil, nil, err
	}
	s, given := l.view.Definitions().Schema, options.Args{}
	actions, action := l.writer.Access.Actions(l.caller, s), s.Actions[r.GetAction()]
	switch {
	case r.GetAction() == "" && strings.Join(strings.Fields(r.GetArgs().GetText()), "") != "{}":
		return nil, nil, input.Errorf("args: they belong to one action; name it")
	case r.GetAction() == "":
		return actions, given, nil
	case action == nil:
		return nil, nil, input.Errorf("action: the schema has no %s%s", input.Quote(r.GetAction()), input.Hint(r.GetAction(), actions))
	case !slices.Contains(actions, action.Name):
		return nil, nil, fmt.Errorf("%w: %s was not granted %s", access.ErrForbidden, l.caller.GetName(), action.Name)
	}
	args, err := s.ParseSomeArgs(action, r.GetArgs().GetText())
	if err != nil {
		return nil, nil, input.Errorf("%v", err)
	}
	for i, name := range args.Keys {
		given[name.(string)] = args.Values[i]
	}
	return []string{action.Name}, given, nil
}

func (l *optionLister) setPrincipal(ctx context.Context, named string) (err error) {
	s := l.view.Definitions().Schema
	switch {
	case !l.caller.MayActFor(named, s):
		return fmt.Errorf("%w: %s was not granted that principal; leave it out", access.ErrForbidden, l.caller.GetName())
	case named == "":
		return nil
	case s.Principal == nil:
		return input.Errorf("principal: the schema names no principal type; leave it out")
	}
	if l.principal, err = s.ParseRef(named, s.Principal); err != nil {
		return input.Errorf("principal: %v", err)
	}
	return l.read(ctx, func(reader *graph.Reader) error {
		if n := reader.Node(l.principal); !n.Exists() && !n.Existence().IsUnanswered() && !l.isStopped("") {
			return fmt.Errorf("principal: %s was %w in the graph at this time", l.principal, audit.ErrNotFound)
		}
		return nil
	})
}

// storedOption returns what the log keeps of an option.
func storedOption(o *preceptv1.Option, action *schema.Action, settled options.Args) *storedv1.Option {
	stored := &storedv1.Option{Action: action.Name, Best: map[preceptv1.Outlook]storedv1.Verdict{
		preceptv1.Outlook_OUTLOOK_OPEN:         storedv1.Verdict_VERDICT_ALLOW,
		preceptv1.Outlook_OUTLOOK_NEEDS_REVIEW: storedv1.Verdict_VERDICT_REVIEW,
		preceptv1.Outlook_OUTLOOK_CLOSED:       storedv1.Verdict_VERDICT_DENY,
	}[o.GetOutlook()]}
	stored.Args, _ = action.AfterErasure(settled.Record())
	for _, r := range o.GetRanges() {
		values := cmp.Or(strings.Join(r.GetValues(), ", "), "otherwise")
		if r.GetUpTo() != "" {
			values = "up to " + r.GetUpTo()
		}
		stored.Ranges = append(stored.Ranges, r.GetArg()+" "+values+": "+strings.TrimPrefix(r.GetVerdict().String(), "VERDICT_"))
	}
	for _, r := range o.GetReasons() {
		if r.GetRule() != "" {
			stored.Rules = append(stored.Rules, r.GetRule())
		}
	}
	return stored
}
