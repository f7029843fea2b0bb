package erasure

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// freeText returns the strings in a decision's valid arguments that are free text, and are not marked personal.
func (s *search) freeText(e *record.Entry) (texts []string) {
	r := e.GetDecision().GetRequest()
	withoutText := r.GetArgsAfterErasure()
	if !record.SealsText(e.GetDecision()) {
		withoutText, _ = s.argsWithoutText(e)
	}
	free := map[jsontext.Pointer]bool{} // the places of the free text
	for at, leaf := range leaves(withoutText) {
		if leaf.Kind() == '"' && leaf.String() == record.ErasedText {
			free[at] = true
		}
	}
	if len(free) == 0 || record.Erased(r.GetArgs()) && record.SealsText(e.GetDecision()) {
		return nil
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
	const maxQuoted = 64 // characters, since a message cuts a long text short
	for _, text := range s.freeText(e) {
		for _, node := range append(slices.Clip(e.GetDecision().GetAbout()), "") { // see [listedNodes]
			if s.freeTextByNode[node] == nil {
				s.freeTextByNode[node] = textSet{}
			}
			runes := []rune(text)
			s.freeTextByNode[node].addText(string(runes[:min(len(runes), maxQuoted)]))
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
		if o.GetFreeText() || !record.SealsText(d) {
			for _, leaf := range leaves(o.GetJson()) {
				copies = append(copies, leaf.String())
			}
		}
	}
	if len(copies) == 0 {
		return
	}
	repeated := strings.ToLower(strings.Join(copies, "\n"))
	own := strings.ToLower(strings.Join(s.freeText(e), "\n"))
	for _, node := range listedNodes(d) {
		for text := range s.freeTextByNode[node] {
			if !strings.Contains(repeated, text) || strings.Contains(own, text) {
				continue
			}
			if sealed {
				s.markForDeletion(&s.mentions, &s.report.Decisions, personalKeyOf(e))
			}
			if !record.SealsText(d) {
				s.reportNotErased(e)
			}
			return
		}
	}
}

// listedNodes returns the nodes whose earlier decisions, or their changes, a decision read. For a search that is "".
func listedNodes(d *storedv1.Decision) (nodes []string) {
	for _, r := range d.GetReads() {
		if len(r.GetChanges()) > 0 {
			nodes = append(nodes, d.GetNodes()[r.GetNode()])
		}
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

// minTextLength is the length below which a text would be found in too many others.
const minTextLength = 4

// A textSet holds texts that are being erased, in lower case, for finding them in entries that no link leads to.
type textSet map[string]bool

// add takes the strings at some places in a JSON value.
func (set textSet) add(json string, wanted func(jsontext.Pointer) bool) {
	for at, leaf := range leaves(json) {
		if leaf.Kind() == '"' && wanted(at) {
			set.addText(leaf.String())
		}
	}
}

func (set textSet) addText(text string) {
	if utf8.RuneCountInString(text) >= minTextLength {
		set[strings.ToLower(text)] = true
	}
}

// hasWordIn reports whether one of the texts is in text, and not just inside a longer word: "Mark" is not in "bookmark".
func (set textSet) hasWordIn(text string) bool {
	text = " " + strings.ToLower(text) + " "
	joins := func(a, b byte) bool { return 'a' <= a && a <= 'z' && 'a' <= b && b <= 'z' }
	for value := range set {
		for from := 1; ; from++ {
			i := strings.Index(text[from:len(text)-1], value)
			if i < 0 {
				break
			}
			from += i
			if end := from + len(value); !joins(text[from-1], text[from]) && !joins(text[end-1], text[end]) {
				return true
			}
		}
	}
	return false
}

func everywhere(jsontext.Pointer) bool { return true }

// occursIn reports whether one of the texts is anywhere in a value.
func (set textSet) occursIn(within *storedv1.Value) bool {
	text := strings.ToLower(record.CanonicalJSON(within.GetText()))
	for value := range set {
		if strings.Contains(text, value) {
			return true
		}
	}
	return false
}

// leaves yields each string, number and literal of a JSON value with its place, as far as the text is JSON.
func leaves(json string) iter.Seq2[jsontext.Pointer, jsontext.Token] {
	return func(yield func(jsontext.Pointer, jsontext.Token) bool) {
		d := jsontext.NewDecoder(strings.NewReader(json), jsontext.AllowDuplicateNames(true))
		for {
			t, err := d.ReadToken()
			if err != nil {
				return
			}
			within, read := d.StackIndex(d.StackDepth())
			isName := within == '{' && read%2 == 1
			if !isName && !strings.ContainsRune("{}[]", rune(t.Kind())) && !yield(d.StackPointer(), t) {
				return
			}
		}
	}
}
