package erasure

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// collectArguments collects the personal arguments of the decisions that were named or are about the nodes.
// It runs before any other decision is searched for them.
func (s *search) collectArguments(ctx context.Context) error {
	for _, node := range slices.DeleteFunc(slices.Clone(s.erasure.GetNodes()), isCaller) {
		for _, link := range []string{record.LinkAbout, record.LinkNamed} {
			for e, err := range record.LinkedSummaries(ctx, s.store, link, record.NodeTarget(node), store.Range{}) {
				if err != nil {
					return err
				}
				s.collectPersonalArgs(e.GetDecision().GetRequest())
			}
		}
	}
	for _, revision := range s.erasure.GetDecisions() {
		e, err := record.GetSummary(ctx, s.store, revision)
		if err != nil {
			return err
		} else if e != nil && e.GetDecision().GetRequest().GetArgs().GetText() != "" {
			s.collectPersonalArgs(e.GetDecision().GetRequest())
			s.requests[requestKeyOf(e.GetDecision().GetRequest())] = true
		} else if e != nil && e.GetSession() != nil {
			s.signedIn[e.GetActor()] = true
		}
	}
	return nil
}

// collectPersonalArgs adds to the values the arguments that were personal, or have since been marked so.
func (s *search) collectPersonalArgs(r *storedv1.Request) {
	var personal []jsontext.Pointer
	for at, leaf := range leaves(r.GetArgsAfterErasure()) {
		if leaf.Kind() == 'n' {
			personal = append(personal, at)
		}
	}
	action := s.schema.Actions[r.GetAction()]
	s.values.add(r.GetArgs().GetText(), func(at jsontext.Pointer) bool {
		wasPersonal := slices.ContainsFunc(personal, func(part jsontext.Pointer) bool { return part.Contains(at) })
		return wasPersonal || action != nil && action.Args.IsPersonalAt(at)
	})
}

// A requestKey is what a request shares with its retries, the use of its approval, and the redemption of its permit.
type requestKey struct{ action, principal, args string }

func requestKeyOf(r *storedv1.Request) requestKey {
	return requestKey{r.GetAction(), r.GetPrincipal(), record.CanonicalJSON(r.GetArgs().GetText())}
}

// examineDecision finds out whether a decision's personal values and free text are to be erased. They go together, or not at all.
func (s *search) examineDecision(e *record.Entry, sealed bool) {
	d := e.GetDecision()
	request, args := d.GetRequest(), d.GetRequest().GetArgs()
	messages := slices.DeleteFunc(slices.Collect(record.Messages(d)), func(v *storedv1.Value) bool { return !v.GetPersonal() })
	otherPeople := slices.DeleteFunc(slices.Clone(d.GetAbout()), func(node string) bool {
		return s.nodes[node] || isCaller(node) || !s.isPerson(node)
	})
	isAbout := s.isAbout(e)
	if isAbout { // it may be newer than what collectArguments saw
		s.collectPersonalArgs(request)
	}
	if isAbout || len(otherPeople) == 0 && slices.ContainsFunc(d.GetNodes(), s.isSubject) || len(messages) > 0 && s.readErasedValue(d) {
		s.findQuotes(e, sealed)
		s.eraseDecision(&s.decisions, e, sealed)
		for i := 0; sealed && i < len(otherPeople); i++ {
			for _, node := range slices.Concat(d.GetAbout(), d.GetNodes()) {
				s.addOtherPerson(node, otherPeople[i])
			}
		}
		return
	}

	// No link leads to the decision, but it may mention one of the values.
	unparsed := args.GetPersonal() && request.GetArgsAfterErasure() == ""
	inArgs := args.GetPersonal() && s.values.occursIn(args)
	inMessages := slices.ContainsFunc(messages, s.values.occursIn)
	inText := len(s.values) > 0 && (record.NeedsSeal(args) || !record.SealsText(d)) && slices.ContainsFunc(s.freeText(e), s.values.hasWordIn)
	switch {
	case len(s.requests) > 0 && s.requests[requestKeyOf(request)],
		inText && len(otherPeople) == 0,
		unparsed && (inArgs && len(otherPeople) == 0 || s.namesNode(request)):
		s.eraseDecision(&s.mentions, e, sealed)
	case inMessages && len(listedNodes(d)) > 0: // it read earlier decisions, and so may quote their arguments
		s.markForDeletion(&s.mentions, &s.report.Decisions, personalKeyOf(e))
	case inArgs || inMessages || inText:
		s.remaining = append(s.remaining, e.ID())
	}
	s.findQuotes(e, sealed)
}

// examineOutcome erases the ALLOW that created one of the nodes, which only the record of its outcome tells.
func (s *search) examineOutcome(ctx context.Context, outcome *storedv1.Settlement) error {
	nodes := s.byID[outcome.GetRecord()]
	if s.nodes[outcome.GetRecord()] {
		nodes = []value.Ref{value.Ref(outcome.GetRecord())}
	}
	if len(nodes) == 0 {
		return nil
	}
	e, err := record.GetEntry(ctx, s.store, outcome.GetDecision())
	if e == nil {
		return err
	}
	creates := func(c *storedv1.Change) bool {
		isOfType := func(node value.Ref) bool { return node.Type() == value.Ref(c.GetNode()).Type() }
		return c.GetOperation() == storedv1.Operation_OPERATION_CREATE && slices.ContainsFunc(nodes, isOfType)
	}
	if d := e.GetDecision(); slices.ContainsFunc(d.GetChanges(), creates) {
		isSealed := slices.ContainsFunc(slices.Collect(record.SealedValues(d)), func(v *storedv1.Value) bool { return !record.Erased(v) })
		s.collectPersonalArgs(d.GetRequest())
		s.requests[requestKeyOf(d.GetRequest())] = true
		s.eraseDecision(&s.decisions, e, isSealed)
		s.remaining = slices.DeleteFunc(s.remaining, func(id string) bool { return id == e.ID() })
	}
	return nil
}

// eraseDecision adds a decision's personal values to one of the lists of keys to delete.
func (s *search) eraseDecision(list *[]string, e *record.Entry, sealed bool) {
	if sealed {
		s.markForDeletion(list, &s.report.Decisions, personalKeyOf(e))
	}
	if s.keepsUnsealed(e) {
		s.reportNotErased(e)
	}
	if e.GetDecision().GetVerdict() == storedv1.Verdict_VERDICT_REVIEW {
		s.cases[e.GetRevision()] = true
	}
	s.collectFreeText(e)
}

func personalKeyOf(e *record.Entry) string {
	return record.PersonalKey(record.EntryKey(e.GetRevision()))
}

// examineNote finds out whether the note or the reason of an entry that is not a decision is to be erased.
func (s *search) examineNote(e *record.Entry, sealed bool) {
	note := record.Note(e.Entry)
	isTheirSession := e.GetSession() != nil && (s.signedIn[e.GetActor()] || s.nodes[e.GetSession().GetRights().GetPrincipal()])
	switch {
	case note == "" || e.GetTextsSeal() != nil: // there is none, or it has been erased
	case !isTheirSession && !s.cases[e.GetVote().GetDecision()] && !slices.Contains(s.erasure.GetDecisions(), e.GetRevision()) && !s.values.hasWordIn(note):
	case sealed:
		s.markForDeletion(&s.mentions, &s.report.Changes, personalKeyOf(e))
	default:
		s.reportNotErased(e)
	}
}

// isCaller reports whether a node is an agent or a task. Each of their decisions is linked to them, whomever it is about.
func isCaller(node string) bool {
	return strings.HasPrefix(node, "Agent/") || strings.HasPrefix(node, "Task/")
}

func (s *search) isSubject(node string) bool { return s.nodes[node] && !isCaller(node) }

// isAbout reports whether a decision was named, or is about one of the nodes, or was refused and named one. An old refusal lists no nodes, and so its principal is read.
func (s *search) isAbout(e *record.Entry) bool {
	d := e.GetDecision()
	principal, err := s.schema.ParseRef(d.GetRequest().GetPrincipal(), s.schema.Principal)
	return slices.Contains(s.erasure.GetDecisions(), e.GetRevision()) || slices.ContainsFunc(slices.Concat(d.GetAbout(), d.GetNamed()), s.isSubject) ||
		err == nil && s.nodes[string(principal)] || len(d.GetChanges()) > 0 && s.shownByFacts[e.ID()]
}

// readErasedValue reports whether a decision read a value that is being erased.
func (s *search) readErasedValue(d *storedv1.Decision) bool {
	for read, key := range record.CitedFactKeys(d) {
		if fields := s.sealedFields[key]; slices.Contains(fields, read.GetField()) || slices.Contains(fields, anyField) {
			return true
		}
	}
	return false
}

// namesNode reports whether arguments that could not be parsed, and so linked their decision to nothing, seem to name one of the nodes.
func (s *search) namesNode(r *storedv1.Request) bool {
	text := r.GetArgs().GetText()
	action := s.schema.Actions[r.GetAction()]
	if !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
		return slices.ContainsFunc(s.erasure.GetNodes(), func(node string) bool {
			return strings.Contains(text, node+`"`) || strings.Contains(text, `"`+value.Ref(node).ID()+`"`)
		})
	}
	for at, leaf := range leaves(text) {
		fits := func(node value.Ref) bool { // its type is one that the argument takes
			for name := range at.Tokens() { // only the first, which names the argument
				return action == nil || action.Args.Field(name) == nil ||
					slices.Contains(action.Args.Field(name).Type.NodeTypes(), s.schema.Nodes[node.Type()])
			}
			return true
		}
		if s.nodes[leaf.String()] || slices.ContainsFunc(s.byID[leaf.String()], fits) {
			return true
		}
	}
	return false
}

// reportNotErased reports an entry whose values cannot be erased, since they are in the hashed log itself.
func (s *search) reportNotErased(e *record.Entry) {
	const maxListed = 10_000
	if ids := s.report.GetNotErased(); len(ids) < maxListed && (len(ids) == 0 || ids[len(ids)-1] != e.ID()) {
		s.report.NotErased = append(ids, e.ID())
	}
}

// keepsUnsealed reports whether a decision has, in the log itself, free text or an argument that was marked personal only later.
func (s *search) keepsUnsealed(e *record.Entry) bool {
	d := e.GetDecision()
	r := d.GetRequest()
	if !record.SealsText(d) {
		if _, hasText := s.argsWithoutText(e); hasText || quotesInvalid(d) {
			return true
		}
	}
	action := s.schema.Actions[r.GetAction()]
	for at, leaf := range leaves(argsInLog(r)) {
		if action != nil && leaf.Kind() != 'n' && leaf.String() != record.ErasedText && leaf.String() != "" && action.Args.IsPersonalAt(at) {
			return true
		}
	}
	return false
}

// argsInLog returns as much of a request's arguments as its entry holds.
func argsInLog(r *storedv1.Request) string {
	if record.NeedsSeal(r.GetArgs()) {
		return r.GetArgsAfterErasure()
	}
	return r.GetArgs().GetText()
}

// argsWithoutText returns what an erasure would leave of a decision's arguments, had their free text been sealed.
func (s *search) argsWithoutText(e *record.Entry) (json string, hasText bool) {
	r := e.GetDecision().GetRequest()
	then := s.view.At(e.GetRevision()).Definitions().Schema
	action := then.Actions[r.GetAction()]
	if action == nil || !action.Args.HoldsText() {
		return "", false
	}
	args, err := then.ParseStoredArgs(action, argsInLog(r), record.NeedsSeal(r.GetArgs()))
	if err != nil {
		return "", false
	}
	return action.AfterErasure(args)
}

// quotesInvalid reports whether a decision's complaint about its arguments repeats one of them, and is not sealed.
func quotesInvalid(d *storedv1.Decision) bool {
	sent := textSet{}
	sent.add(d.GetRequest().GetArgs().GetText(), everywhere)
	return slices.ContainsFunc(d.GetReasons(), func(r *storedv1.Reason) bool {
		return r.GetCode() == storedv1.Code_CODE_INVALID_ARGUMENTS && !record.NeedsSeal(r.GetMessage()) && sent.occursIn(r.GetMessage())
	})
}

// unmarkedFields names the properties of the nodes' types that hold free text and are not marked personal. No erasure reaches them.
func (s *search) unmarkedFields() (fields []string) {
	for _, node := range s.erasure.GetNodes() {
		t := s.schema.Nodes[value.Ref(node).Type()]
		for _, f := range t.Fields {
			if f.Edge == nil && f.HoldsText() && !f.HoldsPersonal() {
				fields = append(fields, t.Name+"."+f.Name)
			}
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}
