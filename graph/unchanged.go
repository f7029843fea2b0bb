package graph

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// NodeUnchangedSince reports whether the sources say the same of a node's properties, and of the edges from it, as they did
// when an earlier decision was made, and no ALLOW has changed it since. revision is that decision's. It adds no reading.
func (r *Reader) NodeUnchangedSince(node value.Ref, d *storedv1.Decision, revision uint64) bool {
	earlier := r.view.At(revision).withReadsOf(d, revision).Reader(r.ctx, value.Instant(d.GetNow()))
	defer earlier.Release()
	earlier.evaluatorVersion = r.evaluatorVersion
	is, was := r.Node(node), earlier.Node(node)
	if is.Type == nil {
		return true
	}
	same := maps.Equal(was.allValuesAsText(is.Type), is.allValuesAsText(is.Type))
	r.err = cmp.Or(r.err, earlier.err)
	return same && !is.isChangedSince(revision)
}

// allValuesAsText returns each source's value of each field that it gives one, for the fields that a type has.
func (n *Node) allValuesAsText(t *schema.Node) map[fieldKey]string {
	texts := map[fieldKey]string{}
	for i, h := range n.facts().fields {
		if f := t.Fields[h.field]; f != nil {
			texts[*h.fieldKey] = n.valuesAsText(f, n.facts().fields[i:i+1])
		}
	}
	maps.DeleteFunc(texts, func(_ fieldKey, text string) bool { return text == "" })
	return texts
}

// isChangedSince reports whether an ALLOW that changes one of the node's fields or lists was given, or undone, after a revision.
func (n *Node) isChangedSince(revision uint64) bool {
	isLater := func(d *Prior) bool {
		return d.Revision() > revision || d.Report().Status == undone && d.Report().Revision > revision
	}
	for _, key := range slices.Sorted(maps.Keys(n.Type.Fields)) {
		f, name := n.Type.Fields[key], key
		if f.Edge != nil {
			name = f.QualifiedName
		}
		if f.MayChange && n.reader.deriver != nil && slices.ContainsFunc(n.reader.changesTo(string(n.Ref), name).Decisions(), isLater) {
			return true
		}
	}
	return false
}

// SameFacts reports whether nothing new is known of the facts that a decision read, so that a reviewer's rejection of it
// still stands. A fact that has become stale or unknown since is nothing new. A search or a traversal is compared with the reader's own, if it made one.
func (r *Reader) SameFacts(d *storedv1.Decision, revision uint64) bool {
	view := r.view.WithSchema(r.schema)
	was, is := view.At(revision-1).withReadsOf(d, revision).Reader(r.ctx, value.Instant(d.GetNow())), view.Reader(r.ctx, r.now)
	defer was.Release()
	defer is.Release()
	was.supposition, is.supposition = lastKnown(), lastKnown()
	// A sum or a traversal may rest on changes, which are no facts either. The facts that it read are compared by themselves.
	hasChanges := len(r.changedReadings) > 0 || slices.ContainsFunc(d.GetReads(), func(read *storedv1.Read) bool { return len(read.GetChanges()) > 0 })
	changed := slices.ContainsFunc(d.GetReads(), func(read *storedv1.Read) bool {
		if read.GetQuery() != "" {
			isSearch := read.GetField() != ""
			return (isSearch || !hasChanges) && r.hasOtherResult(read)
		}
		node := value.Ref(d.GetNodes()[read.GetNode()])
		then, now := was.readAgain(node, read), is.readAgain(node, read)
		return now != nil && (now.KnownPresent() || now.KnownAbsent() || now.Value != nil) && then.resultText() != now.resultText()
	})
	r.readParts = append(r.readParts, is.readParts...)
	r.err = cmp.Or(r.err, was.err, is.err)
	return !changed
}

// hasOtherResult reports whether the reader has made a recorded search or traversal, and knows another result.
func (r *Reader) hasOtherResult(read *storedv1.Read) bool {
	function, _, _ := strings.Cut(read.GetQuery(), "(")
	if slices.Contains([]HistoryKind{CountedAllows, CompletedAllows, AllAttempts}, HistoryKind(function)) {
		return false // earlier decisions are no facts, and the agent can add to them
	}
	i := slices.IndexFunc(r.readings, func(now *Reading) bool { return now.query == read.GetQuery() })
	if i < 0 || !r.readings[i].KnownPresent() {
		return false
	}
	return r.readings[i].result != read.GetResult() || read.GetState() != storedv1.State_STATE_KNOWN
}

// readAgain makes a recorded read of a node. It returns nil where the schema has no such field.
func (r *Reader) readAgain(ref value.Ref, read *storedv1.Read) *Reading {
	n := r.nodeAt(ref, value.InstantOr(read.At, r.now))
	if read.GetField() == "" {
		return n.Existence()
	} else if n.Type == nil || n.Type.Fields[read.GetField()] == nil {
		return nil
	}
	return n.Read(n.Type.Fields[read.GetField()])
}

// resultText returns what a reading found, as text, without the facts that said so.
func (r *Reading) resultText() string {
	parts := []any{r.state.String()}
	switch v := r.Value.(type) {
	case nil:
	case *Node:
		parts = append(parts, v.Ref)
	default:
		if r.Field.Edge == nil {
			parts = append(parts, v)
		}
	}
	for _, e := range r.Edges {
		parts = append(parts, e.From.Ref, e.To.Ref)
		for _, p := range e.Fact().Props {
			parts = append(parts, p.Name, p.Value)
		}
	}
	return value.JSON(parts)
}
