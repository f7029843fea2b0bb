// Package totals keeps exact sums over any range of a sequence that grows at
// its end and changes anywhere. What the sequence is of is left to others.
package totals

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph/value"
)

type kind uint8

const (
	gap         kind = iota
	countedOnly      // it is counted, and has no amount that can be kept
	integer
	duration
	decimal
	money
)

// A class is the terms whose digits can simply be added. Keeping classes apart
// lets a sum tell which currencies it met, how many places it has, and whether
// adding its terms in some order could overflow.
type class struct {
	kind     kind
	negative bool
	places   uint8
	currency [3]byte
}

// A Term is one member of a sequence. The zero value is a gap, which is not counted.
type Term struct {
	class
	digits uint64
}

// Of returns a value as a term. One that is no amount, or has too many digits, is only counted.
func Of(v any) Term {
	switch v := v.(type) {
	case int64:
		return integerTerm(integer, v)
	case time.Duration:
		return integerTerm(duration, int64(v))
	case *value.Decimal:
		return decimalTerm(decimal, v, "")
	case value.Money:
		return decimalTerm(money, v.Amount, v.Currency)
	}
	return Term{class: class{kind: countedOnly}}
}

func integerTerm(k kind, n int64) Term {
	if n < 0 {
		return Term{class{kind: k, negative: true}, -uint64(n)}
	}
	return Term{class{kind: k}, uint64(n)}
}

func decimalTerm(k kind, x *value.Decimal, currency string) Term {
	text, negative := strings.CutPrefix(x.String(), "-")
	before, after, _ := strings.Cut(text, ".")
	digits, err := strconv.ParseUint(before+after, 10, 64)
	t := Term{class{kind: k, negative: negative, places: uint8(len(after))}, digits}
	if err != nil || len(after) > math.MaxUint8 || currency != "" && len(currency) != len(t.currency) {
		return Of(nil)
	}
	copy(t.currency[:], currency)
	return t
}

// A classSum is the sum of the terms of one class. Its numbers wrap, so that taking away is adding.
type classSum struct {
	class
	count     int32
	high, low uint64
}

func (t Term) asSum() classSum { return classSum{class: t.class, count: 1, low: t.digits} }

func (p classSum) negated() classSum {
	low, borrow := bits.Sub64(0, p.low, 0)
	return classSum{p.class, -p.count, -p.high - borrow, low}
}

// value returns the classSum's amount, or nil.
func (p classSum) value() any {
	switch {
	case p.kind == decimal || p.kind == money:
		x, err := value.ParseDecimal(p.text())
		if err != nil {
			return nil
		} else if p.kind == money {
			return value.Money{Amount: x, Currency: strings.TrimRight(string(p.currency[:]), "\x00")}
		}
		return x
	case p.kind == countedOnly || p.high > 0 || p.low > math.MaxInt64:
		return nil
	}
	n := int64(p.low)
	if p.negative {
		n = -n
	}
	if p.kind == duration {
		return time.Duration(n)
	}
	return n
}

func (p classSum) text() string {
	text := strconv.FormatUint(p.low, 10)
	if p.high > 0 {
		n := new(big.Int).SetUint64(p.high)
		text = n.Lsh(n, 64).Or(n, new(big.Int).SetUint64(p.low)).String()
	}
	if places := int(p.places); places > 0 {
		text = strings.Repeat("0", max(0, places+1-len(text))) + text
		text = text[:len(text)-places] + "." + text[len(text)-places:]
	}
	if p.negative {
		return "-" + text
	}
	return text
}

// A Sum is the sum of some terms. The zero value is that of none.
type Sum []classSum

// Plus adds a term. Like append, it may change s.
func (s Sum) Plus(t Term) Sum { return s.with(t.asSum()) }

// Minus takes a term away. Like append, it may change s.
func (s Sum) Minus(t Term) Sum { return s.with(t.asSum().negated()) }

// PlusCount adds some terms that are only counted. Like append, it may change s.
func (s Sum) PlusCount(n int) Sum {
	return s.with(classSum{class: class{kind: countedOnly}, count: int32(n)})
}

// PlusSum adds the terms of another sum. Like append, it may change s.
func (s Sum) PlusSum(other Sum) Sum {
	for _, p := range other {
		s = s.with(p)
	}
	return s
}

func (s Sum) plusAll(terms []Term) Sum {
	for _, t := range terms {
		s = s.Plus(t)
	}
	return s
}

func (s Sum) with(p classSum) Sum {
	if p.kind == gap {
		return s
	}
	for i := range s {
		if q := &s[i]; q.class == p.class {
			var carry uint64
			q.low, carry = bits.Add64(q.low, p.low, 0)
			q.high, q.count = q.high+p.high+carry, q.count+p.count
			return s
		}
	}
	return append(s, p)
}

// Count returns how many terms there are.
func (s Sum) Count() (n int) {
	for i := range s {
		n += int(s[i].count)
	}
	return n
}

// Subtotals returns values that add up, in any order, to what the terms do. It
// reports false where a term was only counted, or where whole numbers could overflow on the way.
func (s Sum) Subtotals() (values []any, ok bool) {
	for _, p := range s {
		if p.count == 0 {
			continue
		}
		v := p.value()
		if v == nil {
			return nil, false
		}
		values = append(values, v)
	}
	return values, true
}

// Pack writes the sum for [Unpack] to read.
func (s Sum) Pack(p *value.Packer) {
	p.Small(len(s))
	for _, c := range s {
		p.Small(int(c.kind)<<8 | int(c.places))
		p.Flags(c.negative)
		p.Text(string(c.currency[:]))
		p.Int(int64(c.count))
		p.Int(int64(c.high))
		p.Int(int64(c.low))
	}
}

// Unpack reads what [Sum.Pack] wrote.
func Unpack(u *value.Unpacker) Sum {
	s := make(Sum, u.Small())
	for i := range s {
		c, kindAndPlaces := &s[i], u.Small()
		c.kind, c.places, c.negative = kind(kindAndPlaces>>8), uint8(kindAndPlaces), u.Small() != 0
		copy(c.currency[:], u.Text())
		c.count, c.high, c.low = int32(u.Int()), uint64(u.Int()), uint64(u.Int())
	}
	return s
}
