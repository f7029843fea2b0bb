package options

import (
	"slices"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// The verdicts, from the mildest to the strictest.
const (
	allow     = storedv1.Verdict_VERDICT_ALLOW
	review    = storedv1.Verdict_VERDICT_REVIEW
	deny      = storedv1.Verdict_VERDICT_DENY
	noVerdict = deny + 1 // of a cell in which nothing was tried
)

// The most decisions for one option: in all, and of those that speak only for the very values that they tried.
const (
	maxTrials       = 256
	maxOpaqueTrials = 32
)

// A trial is what one decision showed.
type trial struct {
	verdict    storedv1.Verdict
	conditions []rules.Condition // wherever these hold, the verdict is the same
	mildest    storedv1.Verdict  // and if some are opaque, it is still no milder than this
	reasons    []*preceptv1.Reason
}

// A cell is a region in which all requests fare alike, as far as its opaque arguments leave them to.
type cell struct {
	region
	tried   point // nil if nothing was
	verdict storedv1.Verdict
	mildest storedv1.Verdict
	reasons []*preceptv1.Reason

	opaque   []*argument // those on whose very values the verdict may turn
	isHidden bool        // agents may not learn how it does
	mismatch *axis       // of a currency that a rule could not compare with its own, or nil
}

// isMismatch reports whether a cell has only currencies that no rule goes by, and surely no ALLOW.
func (c cell) isMismatch() bool {
	if c.mismatch == nil || c.mildest == allow {
		return false
	}
	_, isNamed := c.on(c.mismatch).single()
	return !isNamed
}

// explore splits a space into cells. It tries one point of what is left, takes all the points for which
// that decision would have gone the same way, and goes on with the rest. try returns nil for a point that it cannot try.
func (s *space) explore(try func(point) (*trial, error)) (cells []cell, _ error) {
	opaqueTrials := 0
	for pending := []region{nil}; len(pending) > 0; pending = pending[1:] {
		r, p := pending[0], s.pick(pending[0])
		if p == nil {
			continue
		}
		var t *trial
		if len(cells) < maxTrials && opaqueTrials < maxOpaqueTrials {
			var err error
			if t, err = try(p); err != nil {
				return nil, err
			}
		}
		if t == nil {
			cells = append(cells, cell{region: r, verdict: noVerdict, mildest: allow, opaque: s.untried(r, p)})
			continue
		}
		c := s.cellAround(p, t)
		if len(c.opaque) > 0 {
			opaqueTrials++
		}
		pending = append(pending, r.without(c.region)...)
		c.region = r.intersect(c.region)
		cells = append(cells, c)
	}
	return cells, nil
}

// untried returns the arguments that kept a point of a region from being tried: those that have no value there,
// or else those that the region does not leave free, or else all.
func (s *space) untried(r region, p point) []*argument {
	for _, isInnocent := range []func(*argument) bool{
		func(arg *argument) bool { _, ok := s.valueAt(arg, p); return ok },
		func(arg *argument) bool { return !arg.isBoundIn(r) },
	} {
		if found := slices.DeleteFunc(slices.Clone(s.arguments), isInnocent); len(found) > 0 {
			return found
		}
	}
	return s.arguments
}

func (arg *argument) isBoundIn(r region) bool {
	return r[arg.presence] != nil || r[arg.currency] != nil || r[arg.content] != nil
}

// cellAround returns the cell of the points that meet a trial's conditions.
func (s *space) cellAround(p point, t *trial) cell {
	c := cell{tried: p, verdict: t.verdict, mildest: t.verdict, reasons: t.reasons}
	for _, condition := range t.conditions {
		a, arg := s.axisOf(condition.Variable), s.argument(condition.Name)
		switch {
		case a == nil:
		case condition.IsHidden, condition.Kind == rules.Opaque && !a.isFinite:
			c.mildest, c.isHidden = t.mildest, c.isHidden || condition.IsHidden
			if !slices.Contains(c.opaque, arg) {
				c.opaque = append(c.opaque, arg)
			}
		case condition.Kind == rules.Sides:
			c.region = c.with(a, a.sides(condition))
		case condition.Kind == rules.IsText, condition.Kind == rules.Opaque:
			c.region = c.with(a, p.set(a))
		default:
			c.region = c.with(a, a.all.without(a.placeOf(condition.Text)))
		}
		if isText := condition.Kind == rules.IsText || condition.Kind == rules.IsNotText; isText && !a.isFinite && !condition.IsWritten {
			a.hasFactText = true
		}
		if condition.IsError && !condition.IsHidden && t.verdict == review {
			c.mismatch = a
		}
	}
	return c
}
