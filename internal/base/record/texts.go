package record

import (
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/encoding/protowire"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// This file seals the free text that is no Value: notes, reasons, obligations, and what rules looked up.
// The entry has a stand-in for each, and one seal for the list of them all.

// ErasedText is what the log itself has in the place of free text.
const ErasedText = "(erased)"

const (
	goneJSON    = `"` + ErasedText + `"`
	searchQuery = "find("
)

// A place is a field of an entry that may hold free text.
type place struct {
	text    *string
	standIn string
	free    bool // it does
}

// Note returns the note or the reason that a person gave with an entry, or nothing.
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
func SealsText(d *storedv1.Decision) bool { return d.GetEvaluator() >= 4 }

// LacksObligations reports whether the value of one of a decision's obligations was erased.
func LacksObligations(d *storedv1.Decision) bool {
	return slices.ContainsFunc(d.GetObligations(), func(o *storedv1.Obligation) bool { return o.GetErasable() && o.GetJson() == goneJSON })
}

// places yields those of a decision, in an order that is part of the format. Nodes and reads come last,
// since a brief lacks them. Where fromText is set, searches and the ids of nodes that were not found are free text.
func places(d *storedv1.Decision, reads []*storedv1.Read, fromText bool) iter.Seq[place] {
	return func(yield func(place) bool) {
		for _, o := range d.GetObligations() {
			if !yield(place{&o.Json, goneJSON, o.GetErasable()}) {
				return
			}
		}
		var missing map[uint32]bool
		if fromText {
			missing = missingNodes(reads)
		}
		for i, node := range d.GetNodes() {
			typ, _, _ := strings.Cut(node, "/")
			if !yield(place{&d.Nodes[i], typ + "/" + ErasedText, missing[uint32(i)] && !slices.Contains(d.GetAbout(), node)}) {
				return
			}
		}
		for _, r := range reads {
			if !yield(place{&r.Query, searchQuery + ErasedText + ")", fromText && strings.HasPrefix(r.GetQuery(), searchQuery)}) {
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

// mayHoldText reports whether some read is a search, or found no node. It is far cheaper than decoding them.
func (r Reads) mayHoldText() bool {
	const readField, readState, readQuery = 2, 4, 7
	content := func(field []byte) []byte {
		_, _, tag := protowire.ConsumeTag(field)
		b, _ := protowire.ConsumeBytes(field[tag:])
		return b
	}
	for number, read := range fieldsOf(r) {
		if number != decisionReads {
			continue
		}
		ofNode, known := true, false
		for number, field := range fieldsOf(content(read)) {
			switch number {
			case readField:
				ofNode = false
			case readState:
				known = storedv1.State(field[1]) == storedv1.State_STATE_KNOWN
			case readQuery:
				ofNode = false
				if strings.HasPrefix(string(content(field)), searchQuery) {
					return true
				}
			}
		}
		if ofNode && !known {
			return true
		}
	}
	return false
}

// sealTexts moves the free texts in some places to p. It returns their seal, or nil if
// there are none, and a function that puts them back.
func sealTexts(p *storedv1.Personal, all iter.Seq[place]) (seal []byte, restore func(), _ error) {
	var moved []place
	var texts []string
	for at := range all {
		if at.free || *at.text == at.standIn { // or opening would take it for one that was moved
			moved, texts = append(moved, at), append(texts, *at.text)
		}
	}
	restore = func() {
		for i, at := range moved {
			*at.text = texts[i]
		}
	}
	if len(moved) == 0 {
		return nil, restore, nil
	}
	list, err := json.Marshal(texts)
	if err != nil {
		return nil, restore, errNotText
	}
	for _, at := range moved {
		*at.text = at.standIn
	}
	return Seal(p, string(list)), restore, nil
}

// openTexts puts an entry's free texts back, if p still has them.
func (e *Entry) openTexts(p *storedv1.Personal) {
	if e.GetTextsSeal() == nil {
		return
	}
	var texts []string
	list, ok := Unseal(p, e.GetTextsSeal())
	if !ok || json.Unmarshal([]byte(list), &texts) != nil {
		return
	}
	all := places(e.GetDecision(), e.GetDecision().GetReads(), false)
	if note := noteOf(e.Entry); note != nil {
		all = slices.Values([]place{{text: note, standIn: ErasedText}})
	}
	for at := range all {
		if *at.text == at.standIn && len(texts) > 0 {
			*at.text, texts = texts[0], texts[1:]
		}
	}
	e.TextsSeal = nil
}
