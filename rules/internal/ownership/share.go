package ownership

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
	"sync"
)

// maxPlaces is the decimal places past which a product is rounded outward.
const maxPlaces = 200

// A Share is an exact fraction of a whole, or else is unbounded: an upper bound of infinity.
// The zero value is 0%. It is never modified.
type Share struct {
	small     uint64   // its digits, where they fit, which spares the allocator
	large     *big.Int // or else these
	places    int32
	unbounded bool
}

var (
	whole     = Share{small: 1}
	unbounded = Share{small: 1, unbounded: true}
	// Shares that are stated past 100% can multiply without end. Beyond this they are bounded instead.
	maxProduct = Share{small: 1_000_000}

	smallPowers = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}
	largePowers = sync.OnceValue(func() []*big.Int {
		powers := []*big.Int{big.NewInt(1)}
		for i := range 2 * maxPlaces {
			powers = append(powers, new(big.Int).Mul(powers[i], big.NewInt(10)))
		}
		return powers
	})
)

// Whole returns 100%.
func Whole() Share { return whole }

func newShare(digits *big.Int, places int32) Share {
	if digits.IsUint64() {
		return Share{small: digits.Uint64(), places: places}
	}
	return Share{large: digits, places: places}
}

// ParsePercent reads digits with an optional point. It reports whether they are a percentage from 0 to 100.
func ParsePercent(text string) (s Share, ok bool) {
	units, fraction, _ := strings.Cut(text, ".")
	digits, places := units+fraction, len(fraction)+2
	for places > 0 && len(digits) > 1 && strings.HasSuffix(digits, "0") {
		digits, places = digits[:len(digits)-1], places-1
	}
	if small, err := strconv.ParseUint(digits, 10, 64); err == nil {
		s = Share{small: small, places: int32(places)}
	} else if large, ok := new(big.Int).SetString(digits, 10); ok && large.Sign() > 0 {
		s = newShare(large, int32(places))
	} else {
		return Share{}, false
	}
	if places > maxPlaces || s.Cmp(whole) > 0 {
		return Share{}, false
	}
	return s, true
}

// Percent returns the share in percent, with every digit.
func (s Share) Percent() string {
	places := max(s.places, 2)
	text, fraction := s.scaled(places).String(), int(places-2)
	text = strings.Repeat("0", max(0, fraction+1-len(text))) + text
	point := len(text) - fraction
	return strings.TrimSuffix(text[:point]+"."+strings.TrimRight(text[point:], "0"), ".")
}

// scaled returns the share's digits at as many places as it has, or more.
func (s Share) scaled(places int32) *big.Int {
	digits := s.large
	if digits == nil {
		digits = new(big.Int).SetUint64(s.small)
	}
	if places == s.places {
		return digits
	}
	return new(big.Int).Mul(digits, largePowers()[places-s.places])
}

// aligned returns the digits of two shares at the places of the longer, and whether both are small there.
func aligned(s, t Share) (a, b uint64, places int32, small bool) {
	places = max(s.places, t.places)
	if s.large != nil || t.large != nil || int(places-min(s.places, t.places)) >= len(smallPowers) {
		return 0, 0, places, false
	}
	overA, a := bits.Mul64(s.small, smallPowers[places-s.places])
	overB, b := bits.Mul64(t.small, smallPowers[places-t.places])
	return a, b, places, overA|overB == 0
}

// IsZero reports whether the share is 0%.
func (s Share) IsZero() bool { return s.small == 0 && s.large == nil }

// Cmp returns -1, 0 or 1 as s is less than, equal to or greater than t.
func (s Share) Cmp(t Share) int {
	switch {
	case s.unbounded && t.unbounded, s.IsZero() && t.IsZero():
		return 0
	case s.unbounded, t.IsZero():
		return 1
	case t.unbounded, s.IsZero():
		return -1
	}
	a, b, places, small := aligned(s, t)
	if small {
		return cmp.Compare(a, b)
	}
	return s.scaled(places).Cmp(t.scaled(places))
}

func (s Share) plus(t Share) Share {
	switch {
	case s.unbounded, t.IsZero():
		return s
	case t.unbounded, s.IsZero():
		return t
	}
	a, b, places, small := aligned(s, t)
	if sum, carry := bits.Add64(a, b, 0); small && carry == 0 {
		return Share{small: sum, places: places}
	}
	return newShare(new(big.Int).Add(s.scaled(places), t.scaled(places)), places)
}

// minus returns s - t, or zero if t is more.
func (s Share) minus(t Share) Share {
	switch {
	case s.unbounded, t.IsZero():
		return s
	case s.Cmp(t) <= 0:
		return Share{}
	}
	a, b, places, small := aligned(s, t)
	if small {
		return Share{small: a - b, places: places}
	}
	return newShare(new(big.Int).Sub(s.scaled(places), t.scaled(places)), places)
}

// A direction is the way in which a bound may err.
type direction bool

const (
	down direction = false
	up   direction = true
)

// times returns s × t, which is exact up to maxPlaces.
func (s Share) times(t Share, d direction) Share {
	switch {
	case s.IsZero() || t.IsZero():
		return Share{}
	case s.unbounded || t.unbounded:
		return unbounded
	}
	over, small := bits.Mul64(s.small, t.small)
	product := Share{small: small, places: s.places + t.places}
	if over != 0 || s.large != nil || t.large != nil {
		product = newShare(new(big.Int).Mul(s.scaled(s.places), t.scaled(t.places)), product.places)
	}
	product = product.round(maxPlaces, d)
	length := bits.Len64(product.small)
	if product.large != nil {
		length = product.large.BitLen()
	}
	// A decimal place is over 3.321 bits, and a million is over 19, so the length spares most comparisons.
	if length <= 19+int(product.places)*3321/1000 || product.Cmp(maxProduct) <= 0 {
		return product
	}
	if d == up {
		return unbounded
	}
	return maxProduct
}

func (s Share) round(places int32, d direction) Share {
	if s.places <= places {
		return s
	}
	out, exact := Share{places: places}, false
	if cut := s.places - places; s.large == nil && int(cut) < len(smallPowers) {
		out.small, exact = s.small/smallPowers[cut], s.small%smallPowers[cut] == 0
	} else {
		digits, rest := new(big.Int).QuoRem(s.scaled(s.places), largePowers()[cut], new(big.Int))
		out, exact = newShare(digits, places), rest.Sign() == 0
	}
	if d == up && !exact {
		return out.plus(Share{small: 1, places: places})
	}
	return out
}

// estimate is for choosing among orders that are all sound. No answer is computed from it.
func (s Share) estimate() float64 {
	digits := float64(s.small)
	if s.large != nil {
		digits, _ = s.large.Float64()
	}
	return digits / math.Pow10(int(s.places))
}

func lesser(s, t Share) Share {
	if s.Cmp(t) <= 0 {
		return s
	}
	return t
}

func greater(s, t Share) Share {
	if s.Cmp(t) >= 0 {
		return s
	}
	return t
}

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
	least, most := r.Least.round(shown, down), r.Most.round(shown, up)
	switch {
	case most.unbounded:
		return least.Percent() + "% or more"
	case r.Exact() && r.Least.places <= 5*shown:
		return r.Least.Percent() + "%"
	}
	return least.Percent() + "–" + most.Percent() + "%"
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
