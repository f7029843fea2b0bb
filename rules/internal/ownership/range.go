package ownership

// A Range is the least and the most that a share can be.
type Range struct{ Least, Most Share }

// Exact reports whether the range is one share.
func (r Range) Exact() bool { return r.Least.Cmp(r.Most) == 0 }

// Plus returns the range of a sum.
func (r Range) Plus(o Range) Range { return Range{r.Least.plus(o.Least), r.Most.plus(o.Most)} }

// Or returns the smallest range that holds both.
func (r Range) Or(o Range) Range { return Range{lesser(r.Least, o.Least), greater(r.Most, o.Most)} }

// String returns the range in percent, as "50%" or "25–75%", rounded outward where it has many places.
func (r Range) String() string {
	const shown = 8
	switch least, most := r.Least.round(shown, down), r.Most.round(shown, up); {
	case most.unbounded:
		return least.Percent() + "% or more"
	case r.Exact() && r.Least.places <= 5*shown:
		return r.Least.Percent() + "%"
	default:
		return least.Percent() + "–" + most.Percent() + "%"
	}
}

// A Threshold is a share to reach or, if it is strict, to exceed. 0% never meets a valid one, and 100% always does.
type Threshold struct {
	Share  Share
	Strict bool
}

func (t Threshold) metBy(s Share) bool {
	order := s.Cmp(t.Share)
	return order > 0 || order == 0 && !t.Strict
}

// Valid reports whether 100% meets the threshold and 0% does not.
func (t Threshold) Valid() bool { return !t.metBy(Share{}) && t.metBy(whole) }

func (t Threshold) String() string {
	if t.Strict {
		return "more than " + t.Share.Percent() + "%"
	}
	return "at least " + t.Share.Percent() + "%"
}
