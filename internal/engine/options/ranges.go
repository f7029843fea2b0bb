package options

import (
	"math/big"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// maxCombinations is the most combinations of pieces that are checked for one option.
const maxCombinations = 4096

// A survey is the cells of one option.
type survey struct {
	*space
	cells []cell
}

// newSurvey takes a currency that the rules cannot compare to be no valid value, unless they can compare none.
func newSurvey(s *space, cells []cell) survey {
	if slices.ContainsFunc(cells, func(c cell) bool { return !c.isMismatch() }) {
		cells = slices.DeleteFunc(cells, cell.isMismatch)
	}
	return survey{s, cells}
}

// best returns the cell with the mildest verdict among those that reach into a region, and a verdict than which none there is milder.
func (s survey) best(r region) (best *cell, mildest storedv1.Verdict) {
	best, mildest = &cell{verdict: deny}, deny
	for i := range s.cells {
		c := &s.cells[i]
		if !c.overlaps(r) || s.pick(c.intersect(r)) == nil {
			continue
		}
		if best.tried == nil && c.verdict == deny || c.verdict < best.verdict || c.verdict == best.verdict && len(c.reasons) < len(best.reasons) {
			best = c
		}
		mildest = min(mildest, c.mildest)
	}
	return best, mildest
}

func (s survey) outlook() preceptv1.Outlook {
	switch best, mildest := s.best(nil); {
	case slices.ContainsFunc(s.cells, func(c cell) bool { return c.isHidden }) && mildest != deny, best.verdict != mildest:
		return preceptv1.Outlook_OUTLOOK_DEPENDS
	case mildest == allow:
		return preceptv1.Outlook_OUTLOOK_OPEN
	case mildest == review:
		return preceptv1.Outlook_OUTLOOK_NEEDS_REVIEW
	}
	return preceptv1.Outlook_OUTLOOK_CLOSED
}

// bearing returns the arguments on which something turned.
func (s survey) bearing() []*argument {
	return slices.DeleteFunc(slices.Clone(s.arguments), func(arg *argument) bool {
		return !slices.ContainsFunc(s.cells, func(c cell) bool { return arg.isBoundIn(c.region) || slices.Contains(c.opaque, arg) })
	})
}

// A piece is some values of one argument, none of which any cell tells apart from another.
type piece struct {
	region
	*cell // the best that they get

	isValue    bool   // the argument is given, and is not null
	text       string // for a choice or a text; empty for all other texts
	isRest     bool   // it is all other texts, or has no end
	last, step *big.Int
}

// A limit is the pieces of one argument, whose values are in rising order.
type limit struct {
	*argument
	pieces []piece
}

// limitOf returns an argument's pieces, or nil if ranges cannot tell how it bears on the verdict.
func (s survey) limitOf(arg *argument) *limit {
	if arg.Type.Kind >= schema.List || arg.content.hasFactText || slices.ContainsFunc(s.cells, func(c cell) bool { return slices.Contains(c.opaque, arg) }) {
		return nil
	}
	l, ofValues, step := &limit{argument: arg}, region{}, one
	if arg.presence != nil {
		ofValues = ofValues.with(arg.presence, only(given))
	}
	if arg.currency != nil {
		code, isOne := s.bestCurrency(arg, ofValues)
		if !isOne {
			return nil
		}
		ofValues, step = ofValues.with(arg.currency, only(code)), stepOf(arg.currency.texts[code])
	}
	if arg.Type.Kind <= schema.Bool {
		l.pieces = textPieces(arg.content, ofValues)
	} else {
		l.pieces = s.orderedPieces(arg.content, ofValues, step)
	}
	if arg.presence != nil {
		l.pieces = append(l.pieces, piece{region: region{arg.presence: only(leftOut)}})
	}
	if arg.Nullable {
		l.pieces = append(l.pieces, piece{region: region{arg.presence: only(null)}})
	}
	for i := range l.pieces {
		best, mildest := s.best(l.pieces[i].region)
		if best.verdict != mildest {
			return nil
		}
		l.pieces[i].cell = best
	}
	return l
}

// bestCurrency returns the currency in which an amount gets its best verdict, if there is just one.
func (s survey) bestCurrency(arg *argument, r region) (code int, isOne bool) {
	best, _ := s.best(r)
	code, isOne = best.on(arg.currency).single()
	if isOne {
		_, mildest := s.best(r.with(arg.currency, arg.currency.all.without(only(code))))
		isOne = mildest > best.verdict
	}
	return code, isOne
}

func textPieces(a *axis, within region) (pieces []piece) {
	for i, text := range a.texts {
		pieces = append(pieces, piece{region: within.with(a, only(i)), isValue: true, text: text})
	}
	if !a.isFinite {
		pieces = append(pieces, piece{region: within.with(a, only(-1)), isValue: true, isRest: true})
	}
	return pieces
}

func (s survey) orderedPieces(a *axis, within region, step *big.Int) (pieces []piece) {
	ends := []*big.Int{a.all[0].high}
	for _, c := range s.cells {
		for _, part := range c.on(a) {
			ends = append(ends, previous(part.low), part.high)
		}
	}
	slices.SortFunc(ends, (*big.Int).Cmp)
	from := a.all[0].low
	for _, end := range ends {
		if last := roundDown(end, step); last.Cmp(from) >= 0 {
			pieces = append(pieces, piece{region: within.with(a, between(from, last)), isValue: true, last: last, step: step})
			from = new(big.Int).Add(last, step)
		}
	}
	pieces[len(pieces)-1].isRest = true
	return pieces
}

// areIndependent reports whether every request gets the strictest verdict of its arguments' pieces.
func (s survey) areIndependent(limits []*limit) bool {
	budget := maxCombinations
	var check func(rest []*limit, r region, strictest storedv1.Verdict) bool
	check = func(rest []*limit, r region, strictest storedv1.Verdict) bool {
		if strictest == deny {
			return true // that piece gets nothing milder with any others
		} else if len(rest) == 0 {
			best, _ := s.best(r)
			budget--
			return budget >= 0 && best.verdict == strictest
		}
		return !slices.ContainsFunc(rest[0].pieces, func(p piece) bool { return !check(rest[1:], r.intersect(p.region), max(strictest, p.verdict)) })
	}
	return len(limits) < 2 || check(limits, nil, allow)
}

// merged returns the pieces that are values, with those joined that fare alike and, if they are ordered, lie side by side.
// The texts of the pieces that were joined are returned beside them.
func (l *limit) merged() (pieces []piece, texts [][]string) {
	for _, p := range l.pieces {
		if !p.isValue {
			continue
		}
		i := len(pieces) - 1
		if p.step == nil {
			i = slices.IndexFunc(pieces, func(old piece) bool { return fareAlike(old, p) })
		}
		if i < 0 || !fareAlike(pieces[i], p) {
			i, pieces, texts = len(pieces), append(pieces, p), append(texts, nil)
		}
		pieces[i] = p
		if p.step == nil && !p.isRest {
			texts[i] = append(texts[i], p.text)
		}
	}
	return pieces, texts
}

func fareAlike(a, b piece) bool {
	return a.verdict == b.verdict && (a.verdict != review || waitsFor(a.reasons) == waitsFor(b.reasons))
}

// edges returns, for each end of a range, the region of that value and that of the next one.
func (l *limit) edges() (edges []piece) {
	pieces, _ := l.merged()
	for _, end := range pieces {
		if end.step == nil || end.isRest {
			continue
		}
		for _, at := range []*big.Int{end.last, new(big.Int).Add(end.last, end.step)} {
			i := slices.IndexFunc(l.pieces, func(p piece) bool { return p.isValue && len(p.region[l.content].intersect(between(at, at))) > 0 })
			edge := l.pieces[i]
			edge.region = edge.cell.intersect(edge.with(l.content, between(at, at)))
			edges = append(edges, edge)
		}
	}
	return edges
}

// ranges returns the limit as the API gives it. What no range holds gets DENY.
func (s survey) ranges(l *limit) (all []*preceptv1.Range) {
	pieces, texts := l.merged()
	var rest *preceptv1.Range
	for i, p := range pieces {
		r := &preceptv1.Range{Arg: l.name, Verdict: apiVerdicts[p.verdict]}
		if p.verdict == review {
			r.Reasons = p.reasons
		}
		switch {
		case p.isRest:
			rest = r
			continue
		case p.step == nil:
			r.Values = texts[i]
		default:
			last, _ := s.valueAt(l.argument, s.pick(p.with(l.content, between(p.last, p.last))))
			r.UpTo = value.Text(last)
		}
		all = append(all, r)
	}
	if rest != nil && rest.GetVerdict() != preceptv1.Verdict_VERDICT_DENY {
		return append(all, rest)
	}
	return slices.DeleteFunc(all, func(r *preceptv1.Range) bool {
		return r.GetVerdict() == preceptv1.Verdict_VERDICT_DENY && r.GetUpTo() == ""
	})
}

var apiVerdicts = map[storedv1.Verdict]preceptv1.Verdict{
	allow: preceptv1.Verdict_VERDICT_ALLOW, review: preceptv1.Verdict_VERDICT_REVIEW, deny: preceptv1.Verdict_VERDICT_DENY,
}
