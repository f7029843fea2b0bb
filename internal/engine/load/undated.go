package load

import (
	"cmp"
	"context"
	"fmt"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// undatedLines sums up a load's lines that have no as_of, and so take the time of the load. That
// makes each its source's latest assertion, although the file may be older than others.
type undatedLines struct {
	hasAny    bool
	hasExport bool   // one of them is from an export
	hasEnd    bool   // one of them has an end, past which it replaces what was said
	newest    *int64 // of the dates that a snapshot's lines gave themselves
}

func (u *undatedLines) add(f *storedv1.Fact) {
	if f.GetDated() {
		return
	}
	u.hasAny = true
	u.hasExport = u.hasExport || f.GetUndatedExport()
	u.hasEnd = u.hasEnd || f.ValidTo != nil && f.GetCovers() == nil && !f.GetRetract() && !f.GetCorrection()
	if f.OwnAsOf != nil && (u.newest == nil || f.GetOwnAsOf() > *u.newest) {
		u.newest = f.OwnAsOf
	}
}

// An orderCheck looks for a fact that a load would replace only because its undated lines count as the latest.
type orderCheck struct {
	file          string
	checksAge     bool          // the file was made at some unknown time, and is not about the present
	since         value.Instant // that time is no earlier than this
	checksPeriods bool          // a line has an end, and so may drop a later period
	err           error         // the first problem that it found
}

// orderCheck returns the check that a load needs.
func (u *undatedLines) orderCheck(view graph.View, file string, inPack bool) *orderCheck {
	if view.LastLoad() == 0 {
		return &orderCheck{}
	}
	return &orderCheck{
		file: file, checksAge: u.hasAny && inPack || u.hasExport, since: value.InstantOr(u.newest, value.Always), checksPeriods: u.hasEnd,
	}
}

func (c *orderCheck) needed() bool { return c.checksAge || c.checksPeriods }

func (c *orderCheck) visit(s graph.NodePreview) {
	if c.err == nil && c.checksPeriods {
		if loss := s.DroppedPeriod(); loss != nil {
			c.refuse(loss, `it would drop what %s said of %s from %s%s; to keep both periods, load them in one file or mark this one "correction": true; `+
				"to replace the other, say that this one is newer, with --as-of or an as_of",
				loss.Earlier.Source, loss.What, loss.Earlier.From, until(loss.Earlier.To))
		}
	}
	if c.err == nil && c.checksAge {
		if loss := s.OverwrittenDatedFact(c.since); loss != nil {
			c.refuse(loss, "it would undo what %s said of %s as of %s, and nothing tells whether the file is newer; say when it was made, with --as-of or an as_of",
				loss.Earlier.Source, loss.What, loss.Earlier.SourceAsOf())
		}
	}
}

func (c *orderCheck) refuse(loss *graph.Overwrite, format string, args ...any) {
	err := &input.Error{File: c.file, Message: fmt.Sprintf(format, args...)}
	if loss.Staged.Covers() == nil { // a map's snapshot is no row of the file
		err.Line = int(loss.Staged.Stored().GetLine())
	}
	c.err = err
}

func until(end value.Instant) string {
	if end == value.Forever {
		return " on"
	}
	return " to " + end.String()
}

// checkUndated refuses a pack's fact file whose undated lines would undo newer ones.
func (p *packLoad) checkUndated(ctx context.Context, st *stagedLoad) error {
	c := st.undated.orderCheck(p.view, st.load.GetFile(), true)
	if !c.needed() {
		return nil
	}
	err := p.compare(ctx, p.view, p.schema, st, c.visit)
	return cmp.Or(err, c.err)
}
