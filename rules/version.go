package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const everyAction = "*"

// VersionName returns a version's name, such as "refunds.standard v2".
func VersionName(p *storedv1.Policy) string {
	return fmt.Sprintf("%s v%d", p.GetName().GetText(), p.GetVersion())
}

// RuleName returns a rule's full name, such as "refunds.standard#window".
func RuleName(p *storedv1.Policy, r *storedv1.Rule) string {
	return p.GetName().GetText() + "#" + r.GetId().GetText()
}

// SameVersion reports whether p and q claim to be one version of one policy.
func SameVersion(p, q *storedv1.Policy) bool {
	return p.GetVersion() == q.GetVersion() && p.GetName().GetText() == q.GetName().GetText()
}

// ListsAction reports whether a version permits, restricts or amends an action.
func ListsAction(p *storedv1.Policy, action string) bool {
	return !p.GetRetired() && slices.ContainsFunc(p.GetActions(), func(a *storedv1.Text) bool {
		return a.GetText() == action || a.GetText() == everyAction
	})
}

// Validity returns the half-open interval in which a version is valid.
func Validity(p *storedv1.Policy) (from, to value.Instant) {
	return value.InstantOr(p.ValidFrom, value.Always), value.InstantOr(p.ValidTo, value.Forever)
}

func zoneOf(p *storedv1.Policy) (*time.Location, error) {
	if p.GetTimezone() == nil {
		return time.UTC, nil
	}
	return value.Zone(p.GetTimezone().GetText())
}

// A VersionHistory is the versions of one policy, the highest first.
type VersionHistory []*storedv1.Policy

// GroupByPolicy groups versions by policy, in order of name.
func GroupByPolicy(versions []*storedv1.Policy) (all []VersionHistory) {
	byName := map[string]VersionHistory{}
	for _, v := range versions {
		byName[v.GetName().GetText()] = append(byName[v.GetName().GetText()], v)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		slices.SortFunc(byName[name], highestFirst)
		all = append(all, byName[name])
	}
	return all
}

func highestFirst(a, b *storedv1.Policy) int { return cmp.Compare(b.GetVersion(), a.GetVersion()) }

// Name returns the policy's name.
func (h VersionHistory) Name() string { return h[0].GetName().GetText() }

// IndexInForce returns the index of the highest version that is valid at t, or -1.
func (h VersionHistory) IndexInForce(t value.Instant) int {
	return slices.IndexFunc(h, func(p *storedv1.Policy) bool {
		from, to := Validity(p)
		return from <= t && t < to
	})
}

// IndexesInForceFrom returns, sorted, each answer that [VersionHistory.IndexInForce] gives at some time from t on.
func (h VersionHistory) IndexesInForceFrom(t value.Instant) []int {
	answers := []int{h.IndexInForce(t)}
	for _, change := range h.ChangeTimes() {
		if t < change {
			answers = append(answers, h.IndexInForce(change))
		}
	}
	slices.Sort(answers)
	return slices.Compact(answers)
}

func (h VersionHistory) hasClock() bool {
	return slices.ContainsFunc(h, func(p *storedv1.Policy) bool { return p.GetClock() != nil })
}

// CanStillGovern returns the versions that can still govern a request made from now on.
func (h VersionHistory) CanStillGovern(now value.Instant) (live []*storedv1.Policy) {
	ahead := h.IndexesInForceFrom(now)
	ended := !slices.ContainsFunc(ahead, func(i int) bool { return i < 0 || !h[i].GetRetired() })
	if !ended && h.hasClock() {
		ahead = h.IndexesInForceFrom(value.Always)
	}
	for _, i := range ahead {
		if i >= 0 && !h[i].GetRetired() {
			live = append(live, h[i])
		}
	}
	return live
}

// ChangeTimes returns the times at which a version starts or ends, and the start of time.
func (h VersionHistory) ChangeTimes() []value.Instant {
	times := []value.Instant{value.Always}
	for _, p := range h {
		from, to := Validity(p)
		times = append(times, from, to)
	}
	return slices.DeleteFunc(times, func(t value.Instant) bool { return t == value.Forever })
}

// At returns the version in force at t, or nil.
func (h VersionHistory) At(t value.Instant) *storedv1.Policy {
	if i := h.IndexInForce(t); i >= 0 {
		return h[i]
	}
	return nil
}

// StillNeeded returns those of the gone versions whose removal would change which version governs some request from now on.
func (h VersionHistory) StillNeeded(gone func(*storedv1.Policy) bool, now value.Instant) (needed []*storedv1.Policy) {
	kept := slices.DeleteFunc(slices.Clone(h), gone)
	live, keptLive := h.CanStillGovern(now), kept.CanStillGovern(now)
	for _, t := range append(h.ChangeTimes(), now) {
		p := h.At(t)
		if p == nil || !gone(p) || slices.Contains(needed, p) {
			continue
		}
		revives := p.GetRetired() && (t >= now || h.hasClock()) && slices.Contains(keptLive, kept.At(t))
		if revives || slices.Contains(live, p) {
			needed = append(needed, p)
		}
	}
	return needed
}

// HigherVersions returns the higher versions of p's policy that are valid at some of its times. One in shadow is above none that is enforced.
func HigherVersions(all []*storedv1.Policy, p *storedv1.Policy) (above VersionHistory) {
	from, to := Validity(p)
	for _, q := range all {
		start, end := Validity(q)
		isHigher := q.GetName().GetText() == p.GetName().GetText() && q.GetVersion() > p.GetVersion()
		if isHigher && (p.GetShadow() || !q.GetShadow()) && start < to && from < end {
			above = append(above, q)
		}
	}
	slices.SortFunc(above, highestFirst)
	return above
}

// Hides reports whether one of the versions is valid at each of p's times.
func (h VersionHistory) Hides(p *storedv1.Policy) bool {
	from, to := Validity(p)
	isGap := func(t value.Instant) bool { return from <= t && t < to && h.IndexInForce(t) < 0 }
	return !slices.ContainsFunc(append(h.ChangeTimes(), from), isGap)
}
