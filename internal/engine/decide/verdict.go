package decide

import (
	"slices"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// maxTrials bounds the search through the ways that doubts could turn out.
// Past it the doubts are taken to matter, which gives REVIEW.
const maxTrials = 20_000

// verdict returns the verdict that comes out every way, or else REVIEW.
func (h *hearing) verdict() storedv1.Verdict {
	best, worst := h.bounds(h.doubts)
	if best == worst {
		return best
	}
	if !slices.ContainsFunc(h.permits, h.canPermit) {
		return deny
	}
	for _, v := range []storedv1.Verdict{deny, allow} {
		if trials := maxTrials; best <= v && v <= worst && h.everyWay(h.doubts, v, &trials) {
			return v
		}
	}
	return review
}

// canPermit reports whether a permitting version, if it governs, is not sure to deny as well.
func (h *hearing) canPermit(p standing) bool {
	for i := range h.demands {
		if d := &h.demands[i]; d.version == p.version && d.guard.doubt == certain && d.mildest() == deny {
			return false
		}
	}
	return true
}

func (h *hearing) permitted(w ways) (t truth) {
	for _, p := range h.permits {
		t = max(t, w.governs(p))
	}
	return t
}

// bounds returns verdicts between which that of every open way lies. With no
// doubt open they are equal, and this is the whole rule: something must permit
// the action, and DENY beats REVIEW beats ALLOW.
func (h *hearing) bounds(w ways) (best, worst storedv1.Verdict) {
	best, worst = allow, allow
	weigh := func(applies truth, v storedv1.Verdict) {
		if applies >= maybe {
			worst = max(worst, v)
		}
		if applies == yes {
			best = max(best, v)
		}
	}
	weigh(yes-h.permitted(w), deny)
	for i := range h.demands {
		d := &h.demands[i]
		weigh(w.applies(d), d.verdict)
		if w.reaches(d) == yes {
			best = max(best, d.mildest())
		}
	}
	return best, worst
}

// mildest returns the best that can come of a rule that reaches the request:
// either it applies, or one of the rules that may override it reaches it too.
func (d *demand) mildest() storedv1.Verdict {
	if d.least == storedv1.Verdict_VERDICT_UNSPECIFIED {
		least := d.verdict
		d.least = allow // for a cycle among versions that no longer govern
		for _, o := range d.overriders {
			least = min(least, o.mildest())
		}
		d.least = least
	}
	return d.least
}

// everyWay reports whether each open way gives v. It evaluates no expression.
// It first rules out each single way that settles the matter by itself, which
// is enough for any number of doubts that do not depend on each other.
func (h *hearing) everyWay(w ways, v storedv1.Verdict, trials *int) bool {
	try := func(w ways) (always, never bool) {
		*trials--
		best, worst := h.bounds(w)
		return best == v && worst == v, v < best || v > worst || *trials < 0
	}
	for {
		always, never := try(w)
		if always || never {
			return always
		}
		split, narrowed := condition{doubt: certain}, false
		for doubt := range w {
			for way := range w[doubt] {
				c := condition{doubt, way}
				if w.holds(c) != maybe {
					continue
				}
				if always, never = try(w.assuming(c)); never {
					return false
				} else if always {
					w, narrowed = w.without(c), true
				} else if split.doubt == certain {
					split = c
				}
			}
		}
		if !narrowed {
			return h.everyWay(w.assuming(split), v, trials) && h.everyWay(w.without(split), v, trials)
		}
	}
}
