package value

import (
	"errors"
	"math"
	"slices"
	"time"
)

// An amount is an int64, a [*Decimal], [Money] or a [time.Duration], or a [*Map] of one of those.

var (
	errNoAmount = errors.New("these values cannot be added")
	errOverflow = errors.New("the sum does not fit 64 bits")
)

// Add returns the sum of two amounts of one type. Maps are added key by key, and a missing key counts as zero.
func Add(a, b any) (any, error) {
	switch a := a.(type) {
	case int64:
		return addWhole(a, b)
	case time.Duration:
		return addWhole(a, b)
	case *Decimal:
		if b, ok := b.(*Decimal); ok {
			return a.Add(b)
		}
	case Money:
		if b, ok := b.(Money); ok {
			currency, currencyErr := a.CommonCurrency(b)
			sum, err := a.Amount.Add(b.Amount)
			return Money{sum, currency}, errors.Join(currencyErr, err)
		}
	case *Map:
		if b, ok := b.(*Map); ok {
			return addMaps(a, b)
		}
	}
	return nil, errNoAmount
}

func addWhole[T int64 | time.Duration](a T, other any) (any, error) {
	b, ok := other.(T)
	if !ok {
		return nil, errNoAmount
	} else if b > 0 && a > math.MaxInt64-b || b < 0 && a < math.MinInt64-b {
		return nil, errOverflow
	}
	return a + b, nil
}

func addMaps(a, b *Map) (_ any, err error) {
	keys, values := slices.Clone(a.Keys), slices.Clone(a.Values)
	for i, key := range b.Keys {
		if at := slices.Index(a.Keys, key); at < 0 {
			keys, values = append(keys, key), append(values, b.Values[i])
		} else if values[at], err = Add(values[at], b.Values[i]); err != nil {
			return nil, err
		}
	}
	return NewMap(keys, values)
}

// Negate returns an amount with the other sign.
func Negate(v any) (_ any, err error) {
	switch v := v.(type) {
	case int64:
		return negateWhole(v)
	case time.Duration:
		return negateWhole(v)
	case *Decimal:
		return FromInt(0).Sub(v)
	case Money:
		amount, err := FromInt(0).Sub(v.Amount)
		return Money{amount, v.Currency}, err
	case *Map:
		negated := &Map{Keys: v.Keys, Values: make([]any, len(v.Values))}
		for i := 0; i < len(v.Values) && err == nil; i++ {
			negated.Values[i], err = Negate(v.Values[i])
		}
		return negated, err
	}
	return nil, errNoAmount
}

func negateWhole[T int64 | time.Duration](n T) (any, error) {
	if n == math.MinInt64 {
		return nil, errOverflow
	}
	return -n, nil
}

// Zero returns the zero of an amount's type and currency. It does not take a map.
func Zero(like any) any {
	switch like := like.(type) {
	case int64:
		return int64(0)
	case time.Duration:
		return time.Duration(0)
	case Money:
		return Money{FromInt(0), like.Currency}
	}
	return FromInt(0)
}

// IsNegative reports whether a value is an amount below zero. A map is not.
func IsNegative(v any) bool {
	order, err := Compare(v, Zero(v))
	return err == nil && order < 0
}
