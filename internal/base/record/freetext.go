package record

import (
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// This file seals the free text that is no Value: notes, reasons, obligations, and what rules looked up.
// The entry has a stand-in for each, and one seal for the list of them all.

// ErasedText is what the log itself has in the place of free text.
const ErasedText = "(erased)"

const (
	erasedJSON  = `"` + ErasedText + `"`
	searchQuery = "find("
)

// A textField is a field of an entry that may hold free text.
type textField struct {
	text       *string
	standIn    string
	isFreeText bool
}

// Note returns the note or the reason that a person gave with an entry, or the profile of a session, or nothing.
func Note(e *storedv1.Entry) string {
	if note := noteOf(e); note != nil {
		return *note
	}
	return ""
}

func noteOf(e *storedv1.Entry) *string {
	switch kind := e.GetKind().(type) {
	case *storedv1.Entry_Vote:
		return &kind.Vote.Note
	case *storedv1.Entry_Switch:
		if !kind.Switch.GetRestored() { // those words are Precept's own
			return &kind.Switch.Reason
		}
	case *storedv1.Entry_Revocation:
		return &kind.Revocation.Reason
	case *storedv1.Entry_Session:
		return &kind.Session.Profile
	case *storedv1.Entry_Mode:
		return &kind.Mode.Reason
	case *storedv1.Entry_Erasure:
		return &kind.Erasure.Reason
	case *storedv1.Entry_Proposal:
		if mode := kind.Proposal.GetLoosening().GetMode(); mode != nil {
			return &mode.Reason
		}
		return &kind.Proposal.Note
	}
	return nil
}

// SealsText reports whether a decision's free text was sealed. Evaluators before the fourth left it in the entry.
func SealsText(d *storedv1.Decision) bool { return d.GetEvaluatorVersion() >= 4 }

// LacksObligations reports whether the value of one of a decision's obligations was erased.
func LacksObligations(d *storedv1.Decision) bool {
	return slices.ContainsFunc(d.GetObligations(), func(o *storedv1.Obligation) bool { return o.GetFreeText() && o.GetJson() == erasedJSON })
}

// textFields yields the text fields of a decision, in an order that is part of the format. Nodes and reads come last,
// since a summary lacks them. Where the request had free text, searches and the ids of nodes that were not found are free text.
func textFields(d *storedv1.Decision, requestHasText bool) iter.Seq[textField] {
	return func(yield func(textField) bool) {
		for _, o := range d.GetObligations() {
			if !yield(textField{&o.Json, erasedJSON, o.GetFreeText()}) {
				return
			}
		}
		var missing map[uint32]bool
		if requestHasText {
			missing = missingNodes(d.GetReads())
		}
		for i, node := range d.GetNodes() {
			typ, _, _ := strings.Cut(node, "/")
			if !yield(textField{&d.Nodes[i], typ + "/" + ErasedText, missing[uint32(i)] && !slices.Contains(d.GetAbout(), node)}) {
				return
			}
		}
		for _, r := range d.GetReads() {
			if !yield(textField{&r.Query, searchQuery + ErasedText + ")", requestHasText && strings.HasPrefix(r.GetQuery(), searchQuery)}) {
				return
			}
		}
	}
}

// missingNodes returns the indexes of the nodes that were asked for, and that no cited fact is about.
func missingNodes(reads []*storedv1.Read) map[uint32]bool {
	missing := map[uint32]bool{}
	for _, r := range reads {
		if r.GetNode() > 0 && r.GetField() == "" && r.GetState() != storedv1.State_STATE_KNOWN {
			missing[r.GetNode()] = true
		}
	}
	for _, r := range reads {
		for cited := range slices.Chunk(r.GetEvidence(), 4) {
			delete(missing, cited[1])
		}
	}
	return missing
}

// mayHoldText reports whether a read is a search, or found no node. Either may quote the request's text.
func mayHoldText(r *storedv1.Read) bool {
	if r.GetQuery() != "" {
		return strings.HasPrefix(r.GetQuery(), searchQuery)
	}
	return r.GetField() == "" && r.GetState() != storedv1.State_STATE_KNOWN
}

// sealTexts moves the free texts in some fields to p. It returns their seal, or nil if
// there are none, and a function that puts them back.
func sealTexts(p *storedv1.Personal, all iter.Seq[textField]) (seal []byte, restore func(), _ error) {
	var moved []textField
	var texts []string
	for field := range all {
		if field.isFreeText || *field.text == field.standIn { // or unsealing would take it for one that was moved
			moved, texts = append(moved, field), append(texts, *field.text)
		}
	}
	restore = func() {
		for i, field := range moved {
			*field.text = texts[i]
		}
	}
	if len(moved) == 0 {
		return nil, restore, nil
	}
	list, err := json.Marshal(texts)
	if err != nil {
		return nil, restore, err
	}
	for _, field := range moved {
		*field.text = field.standIn
	}
	return Seal(p, string(list)), restore, nil
}

// unsealTexts puts an entry's free texts back, if p still has them.
func (e *Entry) unsealTexts(p *storedv1.Personal) {
	if e.GetTextsSeal() == nil {
		return
	}
	var texts []string
	list, ok := Unseal(p, e.GetTextsSeal())
	if !ok || json.Unmarshal([]byte(list), &texts) != nil {
		return
	}
	all := textFields(e.GetDecision(), false)
	if note := noteOf(e.Entry); note != nil {
		all = slices.Values([]textField{{text: note, standIn: ErasedText}})
	}
	for field := range all {
		if *field.text == field.standIn && len(texts) > 0 {
			*field.text, texts = texts[0], texts[1:]
		}
	}
	e.TextsSeal = nil
}
