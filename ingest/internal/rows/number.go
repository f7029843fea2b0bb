package rows

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/bojanz/currency"
	cldr "golang.org/x/text/currency"

	"github.com/precept-graph/precept/graph/value"
)

var (
	errNotNumber  = errors.New("is not a number; write one such as 1234.50")
	errManyDigits = errors.New("has more than 40 digits")
)

// A numeral is a number as it was written, taken apart.
type numeral struct {
	negative        bool
	units           [2]string // what stood before and after it, such as $ or EUR
	whole, fraction string    // the whole may be grouped
	exponent        int
	mark            string // the decimal mark that it has, or that its grouping implies
	ambiguous       bool   // its one mark may group thousands instead, as in 1,234
}

func (r *reader) parseInt(at cellAt, c cell) (int64, error) {
	digits := c.text
	if !allDigits(digits) {
		var err error
		if digits, err = r.bareNumber(at, c); err != nil {
			return 0, err
		}
	}
	if strings.Contains(digits, ".") {
		return 0, errors.New("is not a whole number")
	}
	i, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return 0, errors.New("is too large for an int; if it is an id, read it as a string")
	}
	return i, nil
}

func (r *reader) parseDecimal(at cellAt, c cell) (*value.Decimal, error) {
	digits, err := r.bareNumber(at, c)
	if err != nil {
		return nil, err
	}
	return toDecimal(digits)
}

func toDecimal(digits string) (*value.Decimal, error) {
	d, err := value.ParseNumber(digits)
	if err != nil {
		return nil, errManyDigits
	}
	return d, nil
}

// bareNumber returns the digits of a number that has no unit.
func (r *reader) bareNumber(at cellAt, c cell) (string, error) {
	n, err := scanNumber(c)
	switch unit := n.units[0] + n.units[1]; {
	case err != nil:
		return "", err
	case unit == "%" && r.percent == "":
		return "", errors.New("is a percentage; " + setAdvice("percent", "points, to read 25% as 25, or to fraction, for 0.25"))
	case unit == "%" && r.percent == "fraction":
		n.exponent -= 2
	case unit == "%":
	case unit != "" && c.form == formText: // a workbook's format is no part of a plain number
		return "", errors.New("is not a plain number; write it without a unit, or if it is money, read it as that")
	}
	return r.plainDigits(at, n)
}

// plainDigits resolves a numeral's mark, and returns it with a decimal point, no grouping and no needless zeros.
func (r *reader) plainDigits(at cellAt, n numeral) (string, error) {
	var err error
	switch {
	case n.ambiguous && r.isJSON && n.mark == point && r.decimalMark.option == "": // as programs write it
		err = r.decimalMark.assume(point, at)
	case n.ambiguous:
		var mark string
		if mark, err = r.resolve(&r.decimalMark); mark != n.mark {
			n.whole, n.fraction = n.whole+n.fraction, ""
		}
	case n.mark != "":
		err = r.decimalMark.prove(n.mark, at)
	}
	return n.String(), err
}

func (n numeral) String() string {
	if n.exponent != 0 {
		whole := strings.Join(strings.FieldsFunc(n.whole, func(c rune) bool { return c < '0' || c > '9' }), "")
		digits, pointAt := whole+n.fraction, len(whole)+n.exponent
		digits = strings.Repeat("0", max(0, -pointAt)) + digits + strings.Repeat("0", max(0, pointAt-len(digits)))
		n.whole, n.fraction = digits[:max(0, pointAt)], digits[max(0, pointAt):]
	}
	whole, fraction := strings.TrimLeft(n.whole, "0"), strings.TrimRight(n.fraction, "0")
	b := make([]byte, 0, 64)
	if n.negative && (whole != "" || fraction != "") {
		b = append(b, '-')
	}
	whole = cmp.Or(whole, "0")
	for i := range len(whole) {
		if isDigit(whole[i]) {
			b = append(b, whole[i])
		}
	}
	if fraction != "" {
		b = append(append(b, '.'), fraction...)
	}
	return string(b)
}

func scanNumber(c cell) (n numeral, err error) {
	s := toASCII(c.text)
	start, end := 0, len(s)
	for start < end && !isDigit(s[start]) {
		start++
	}
	for start < end && !isDigit(s[end-1]) {
		end--
	}
	if start == end {
		return n, errNotNumber
	}
	if start > 0 && (s[start-1] == '.' || s[start-1] == ',') && (start == 1 || !isLetter(s[start-2])) {
		start-- // .5, but not Rs.5
	}
	body := s[start:end]
	if body != s && !n.scanAround(s[:start], s[end:]) {
		return n, errNotNumber
	}
	e := max(strings.IndexByte(body, 'e'), strings.IndexByte(body, 'E'))
	if e >= 0 {
		if n.exponent, err = strconv.Atoi(body[e+1:]); err != nil {
			return n, errNotNumber
		}
		if n.exponent > 100 || n.exponent < -100 {
			return n, errManyDigits
		}
		if c.form == formText && e == len("1.23457") && n.exponent > 10 && isRoundedNumber(body) {
			return n, errors.New("is a long number that a spreadsheet has rounded; export the file again, with all of its digits")
		}
		body = body[:e]
	}
	if !n.scanBody(body) || e >= 0 && n.whole != "" && !allDigits(n.whole) {
		return n, errNotNumber
	}
	n.ambiguous = n.ambiguous && e < 0
	if c.form == formNumber {
		n.mark, n.ambiguous = "", false
	}
	return n, nil
}

// scanAround reads the sign and the units. There may be one sign: a plus or a minus
// before, a minus after, or brackets.
func (n *numeral) scanAround(before, after string) bool {
	around := before + after
	minus, brackets := strings.Count(around, "-"), strings.Count(before, "(")
	if brackets != strings.Count(after, ")") || strings.Contains(before, ")") || strings.ContainsAny(after, "(+") ||
		minus+brackets+strings.Count(before, "+") > 1 {
		return false
	}
	n.negative = minus+brackets > 0
	n.units = [2]string{strings.Trim(before, " (+-"), strings.Trim(after, " )-")}
	return true
}

// scanBody reads digits with their grouping and their decimal mark.
func (n *numeral) scanBody(s string) bool {
	last := max(strings.LastIndexByte(s, '.'), strings.LastIndexByte(s, ','))
	n.whole = s
	if last < 0 {
		return isGroupedDigits(s)
	}
	this, other := point, comma
	if s[last] == ',' {
		this, other = comma, point
	}
	if strings.IndexByte(s, s[last]) < last { // only grouping comes twice
		n.mark = other
		return isGroupedDigits(s)
	}
	n.whole, n.fraction, n.mark = s[:last], s[last+1:], this
	n.ambiguous = len(n.fraction) == 3 && last >= 1 && last <= 3 && s[0] != '0'
	return allDigits(n.fraction) && (n.whole == "" || isGroupedDigits(n.whole))
}

// isGroupedDigits reports whether s is digits: plain, in threes, or as in India's 12,34,567.
func isGroupedDigits(s string) bool {
	first := leadingDigits(s)
	if first == len(s) {
		return s != ""
	}
	if first == 0 || first > 3 || s[0] == '0' || strings.IndexByte(",. '", s[first]) < 0 {
		return false
	}
	mark, size := s[first:first+1], 3
	if mark == "," && first < 3 && leadingDigits(s[first+1:]) == 2 {
		size = 2
	}
	for rest, more := s[first+1:], true; more; {
		var group string
		if group, rest, more = strings.Cut(rest, mark); !more {
			size = 3
		}
		if len(group) != size || !allDigits(group) {
			return false
		}
	}
	return true
}

// isRoundedNumber reports whether s is a number as a spreadsheet shows one that is too long for its cell: 1.23457E+11.
func isRoundedNumber(s string) bool {
	if len(s) < len("1E+11") || !isDigit(s[0]) || s[1] != '.' && s[1] != ',' && s[1] != 'E' {
		return false
	}
	mantissa, exponent, _ := strings.Cut(s, "E+")
	if exponent == "" {
		mantissa, exponent, _ = strings.Cut(s, "e+")
	}
	return allDigits(exponent) && (len(mantissa) == 1 || allDigits(mantissa[2:]))
}

func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

func leadingDigits(s string) int {
	i := 0
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return i
}

func allDigits(s string) bool { return s != "" && leadingDigits(s) == len(s) }

// parseMoney reads an amount. Its currency is the value of the currency's column, or the map's, or
// else the code in the cell. A symbol alone is not enough, since many currencies use $.
func (r *reader) parseMoney(at cellAt, c cell, currencyCell any) (any, error) {
	n, err := scanNumber(c)
	if err != nil {
		return nil, err
	}
	code := at.Currency
	switch v := currencyCell.(type) {
	case string:
		code = v
	case error:
		return nil, v
	}
	for _, unit := range n.units {
		if code == "" && isCurrencyCode(unit) {
			code = unit
		}
	}
	code = strings.ToUpper(toASCII(code))
	places, ok := currency.GetDigits(code)
	switch {
	case code == "":
		return nil, errors.New("has no currency; give its code, such as EUR, in the row or in the map")
	case !ok:
		return nil, fmt.Errorf("has a currency, in %s, that is not an ISO 4217 code such as EUR", cmp.Or(at.currencyLabel, "the map"))
	}
	for _, unit := range n.units {
		if unit != "" && !equalsAnyFold(unit, r.symbolsOf(code)...) {
			return nil, fmt.Errorf("is not an amount of %s; what stands beside the number must be that currency's code or symbol", code)
		}
	}
	digits, err := r.plainDigits(at, n)
	if err != nil {
		return nil, err
	}
	if _, fraction, _ := strings.Cut(digits, "."); len(fraction) > int(places) {
		return nil, fmt.Errorf("has too many decimal places; %s has %d", code, places)
	}
	amount, err := toDecimal(digits)
	return value.Money{Amount: amount, Currency: code}, err
}

// symbolsOf returns the ways to write a currency: CAD, CA$ and $.
func (r *reader) symbolsOf(code string) []string {
	if r.symbols[code] != nil {
		return r.symbols[code]
	}
	symbols := []string{code}
	for _, locale := range []string{"en", "en-CA", "en-" + code[:2]} {
		symbol, _ := currency.GetSymbol(code, currency.NewLocale(locale))
		symbols = append(symbols, symbol)
	}
	if unit, err := cldr.ParseISO(code); err == nil {
		narrow := fmt.Sprint(cldr.NarrowSymbol(unit))
		symbols = append(symbols, narrow, narrow+".")
	}
	r.symbols[code] = symbols
	return symbols
}

func isCurrencyCode(s string) bool { return len(s) == 3 && currency.IsValid(strings.ToUpper(s)) }
