package value

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/precept-graph/precept/internal/base/input"
)

const (
	maxDigits   = 40  // of a number as it is written
	int64Digits = 18  // two such numbers add up within 64 bits
	precision   = 200 // of a result; past it, arithmetic fails rather than rounds
)

var errTooManyDigits = fmt.Errorf("the result has more than %d digits; round before it grows", precision)

// A Decimal is an exact, finite number. The zero value is 0.
type Decimal struct{ d apd.Decimal }

// ParseDecimal reads digits with an optional sign and point, and nothing else.
func ParseDecimal(s string) (*Decimal, error) {
	whole, fraction, hasPoint := strings.Cut(strings.TrimPrefix(s, "-"), ".")
	if !isDigits(whole) || hasPoint && !isDigits(fraction) {
		return nil, fmt.Errorf("%s is not a decimal; write digits with a point and no separators, such as 1234.50", input.Quote(s))
	}
	if len(whole)+len(fraction) > int64Digits {
		return ParseNumber(s)
	}
	var n int64
	for _, part := range []string{whole, fraction} {
		for i := range len(part) {
			n = 10*n + int64(part[i]-'0')
		}
	}
	if s[0] == '-' {
		n = -n
	}
	return newScaled(n, -int32(len(fraction))), nil
}

// ParseNumber reads a JSON number, which may have an exponent.
func ParseNumber(s string) (*Decimal, error) {
	x := &Decimal{}
	if len(s) <= 2*maxDigits {
		_, _, err := x.d.SetString(s)
		if err == nil && x.d.Form == apd.Finite && max(x.d.NumDigits()+int64(max(x.d.Exponent, 0)), int64(-x.d.Exponent)) <= maxDigits {
			return x.withoutNegativeZero(), nil
		}
	}
	return nil, fmt.Errorf("%s has more than %d digits", input.Quote(s), maxDigits)
}

func isDigits(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
}

// withoutNegativeZero drops the sign of a zero.
func (x *Decimal) withoutNegativeZero() *Decimal {
	x.d.Negative = x.d.Negative && !x.d.IsZero()
	return x
}

// FromInt returns i as a decimal.
func FromInt(i int64) *Decimal { return newScaled(i, 0) }

func newScaled(i int64, exponent int32) *Decimal {
	x := &Decimal{}
	x.d.SetFinite(i, exponent)
	return x
}

// smallDigits returns x's digits, with its sign, if there are at most int64Digits.
func (x *Decimal) smallDigits() (int64, bool) {
	if !x.d.Coeff.IsInt64() {
		return 0, false
	}
	n := x.d.Coeff.Int64()
	if x.d.Negative {
		return -n, n < 1e18
	}
	return n, n < 1e18
}

// Int returns x as an int, if it is a whole number that fits one.
func (x *Decimal) Int() (int64, bool) {
	i, err := x.d.Int64()
	return i, err == nil
}

// Rat returns x as a fraction.
func (x *Decimal) Rat() *big.Rat {
	if n, isSmall := x.smallDigits(); isSmall && -int64Digits <= x.d.Exponent && x.d.Exponent <= 0 {
		return big.NewRat(n, int64(math.Pow10(int(-x.d.Exponent))))
	}
	r, _ := new(big.Rat).SetString(x.String())
	return r
}

func (x *Decimal) String() string { return x.d.Text('f') }

// Cmp returns -1, 0 or 1 as x is less than, equal to or greater than y.
func (x *Decimal) Cmp(y *Decimal) int { return x.d.Cmp(&y.d) }

// Sign returns -1, 0 or 1.
func (x *Decimal) Sign() int { return x.d.Sign() }

// Add returns x + y.
func (x *Decimal) Add(y *Decimal) (*Decimal, error) {
	a, xIsSmall := x.smallDigits()
	b, yIsSmall := y.smallDigits()
	switch xe, ye := x.d.Exponent, y.d.Exponent; { // shortcuts for the usual sums of money
	case !xIsSmall || !yIsSmall:
	case a == 0 && ye <= xe:
		return y, nil
	case b == 0 && xe <= ye:
		return x, nil
	case xe == ye && xe <= 0:
		return newScaled(a+b, xe), nil
	}
	return computeExactly((*apd.Context).Add, x, y)
}

// Sub returns x - y.
func (x *Decimal) Sub(y *Decimal) (*Decimal, error) { return computeExactly((*apd.Context).Sub, x, y) }

// Mul returns x × y.
func (x *Decimal) Mul(y *Decimal) (*Decimal, error) { return computeExactly((*apd.Context).Mul, x, y) }

func computeExactly(op func(c *apd.Context, z, x, y *apd.Decimal) (apd.Condition, error), x, y *Decimal) (*Decimal, error) {
	z := &Decimal{}
	exact := &apd.Context{Precision: precision, MaxExponent: precision, MinExponent: -precision, Traps: apd.DefaultTraps | apd.Inexact}
	if _, err := op(exact, &z.d, &x.d, &y.d); err != nil {
		return nil, errTooManyDigits
	}
	return z.withoutNegativeZero(), nil
}

// Roundings lists the ways to round. The first is the default.
func Roundings() []string { return []string{"half_even", "half_up", "up", "down", "ceiling", "floor"} }

// Div returns x ÷ y with scale digits after the point. It rounds once, from the exact quotient.
func (x *Decimal) Div(y *Decimal, scale int64, rounding string) (*Decimal, error) {
	if scale < 0 || scale > maxDigits {
		return nil, fmt.Errorf("a scale is from 0 to %d", maxDigits)
	}
	if y.Sign() == 0 {
		return nil, errors.New("division by zero")
	}
	var num, den, rest, ten, power apd.BigInt
	num.Set(&x.d.Coeff)
	den.Set(&y.d.Coeff)
	shift, toScale := int64(x.d.Exponent)-int64(y.d.Exponent)+scale, &num
	if shift < 0 {
		shift, toScale = -shift, &den
	}
	toScale.Mul(toScale, power.Exp(ten.SetInt64(10), apd.NewBigInt(shift), nil))

	z := &Decimal{d: apd.Decimal{Exponent: int32(-scale), Negative: x.d.Negative != y.d.Negative}}
	z.d.Coeff.QuoRem(&num, &den, &rest)
	if rest.Sign() != 0 && apd.Rounder(rounding).ShouldAddOne(&z.d.Coeff, z.d.Negative, rest.Lsh(&rest, 1).Cmp(&den)) {
		z.d.Coeff.Add(&z.d.Coeff, apd.NewBigInt(1))
	}
	if z.d.NumDigits() > precision {
		return nil, errTooManyDigits
	}
	return z.withoutNegativeZero(), nil
}
