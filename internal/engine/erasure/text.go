package erasure

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// freeText returns the strings in a decision's valid arguments that are free text, and are not marked personal.
func (s *search) freeText(e *record.Entry) (texts []string) {
	r := e.GetDecision().GetRequest()
	lasting := r.GetPublicArgs()
	if !record.SealsText(e.GetDecision()) {
		lasting, _ = s.argsWithoutText(e)
	}
	var places []jsontext.Pointer
	for at, leaf := range leaves(lasting) {
		if leaf.Kind() == '"' && leaf.String() == record.ErasedText {
			places = append(places, at)
		}
	}
	if len(places) == 0 || record.Erased(r.GetArgs()) && record.SealsText(e.GetDecision()) {
		return nil
	}
	free := map[jsontext.Pointer]bool{}
	for _, at := range places {
		free[at] = true
	}
	for at, leaf := range leaves(record.Args(r)) {
		var keys []string
		for ; at != "" && !free[at]; at = at.Parent() {
			keys = append(keys, at.LastToken())
		}
		if free[at] {
			texts = append(texts, keys...)
		}
		if free[at] && leaf.Kind() == '"' {
			texts = append(texts, leaf.String())
		}
	}
	return texts
}

// collectFreeText notes the free text of a decision that is being erased, under each node by which a later one could list it.
func (s *search) collectFreeText(e *record.Entry) {
	const start = 64 // characters, since a message cuts a long text short
	for _, text := range s.freeText(e) {
		for _, node := range e.GetDecision().GetAbout() {
			if s.freeTextByNode[node] == nil {
				s.freeTextByNode[node] = textSet{}
			}
			runes := []rune(text)
			s.freeTextByNode[node].addText(string(runes[:min(len(runes), start)]))
		}
	}
}

// findQuotes finds out whether a decision's messages or obligations repeat free text from earlier ones that are being erased.
func (s *search) findQuotes(e *record.Entry, sealed bool) {
	d := e.GetDecision()
	if len(s.freeTextByNode) == 0 {
		return
	}
	var copies []string
	for v := range record.Messages(d) {
		if record.NeedsSeal(v) || !record.SealsText(d) {
			copies = append(copies, v.GetText())
		}
	}
	for _, o := range d.GetObligations() {
		if o.GetErasable() || !record.SealsText(d) {
			for _, leaf := range leaves(o.GetJson()) {
				copies = append(copies, leaf.String())
			}
		}
	}
	if len(copies) == 0 {
		return
	}
	said, own := strings.ToLower(strings.Join(copies, "\n")), strings.ToLower(strings.Join(s.freeText(e), "\n"))
	for _, node := range listedNodes(d) {
		for text := range s.freeTextByNode[node] {
			if !strings.Contains(said, text) || strings.Contains(own, text) {
				continue
			}
			if sealed {
				s.markForDeletion(&s.mentions, &s.report.Decisions, record.PersonalKey(record.EntryKey(e.GetRevision())))
			}
			if !record.SealsText(d) {
				s.reportNotErased(e)
			}
			return
		}
	}
}

// readEarlierDecisions reports whether a decision read earlier ones, and so could quote their arguments.
func readEarlierDecisions(d *storedv1.Decision) bool { return len(listedNodes(d)) > 0 }

// listedNodes returns the nodes whose earlier decisions a decision read.
func listedNodes(d *storedv1.Decision) (nodes []string) {
	for _, r := range d.GetReads() {
		listing, terms, _ := strings.Cut(r.GetQuery(), "(")
		if !slices.Contains([]graph.HistoryKind{graph.CountedAllows, graph.CompletedAllows, graph.AllAttempts}, graph.HistoryKind(listing)) {
			continue
		}
		for i := range terms {
			if strings.HasPrefix(terms[i:], ", ") { // an id may hold a comma too
				nodes = append(nodes, terms[:i])
			}
		}
	}
	return nodes
}
