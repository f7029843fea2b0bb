package value

import (
	"fmt"
	"strings"

	"github.com/bojanz/currency"

	"github.com/precept-graph/precept/internal/base/input"
)

// Money is an exact amount of one currency. The sum of nothing has no currency,
// and goes with any.
type Money struct {
	Amount   *Decimal
	Currency string
}

// ParseMoney reads an amount such as "120.00 EUR", with no more decimal places
// than ISO 4217 gives the currency.
func ParseMoney(s string) (Money, error) {
	m, err := ParseStoredMoney(s)
	if err != nil {
		return Money{}, err
	}
	places, ok := currency.GetDigits(m.Currency)
	if !ok {
		return Money{}, fmt.Errorf("%s is not an ISO 4217 currency; write a code in capitals, such as EUR", input.Quote(m.Currency))
	}
	if -m.Amount.d.Exponent > int32(places) {
		return Money{}, fmt.Errorf("%s has too many decimal places; %s has %d", input.Quote(s), m.Currency, places)
	}
	return m, nil
}

// ParseStoredMoney reads an amount that [ParseMoney] once took. Currencies come
// and go, and what was stored must still read.
func ParseStoredMoney(s string) (Money, error) {
	number, code, _ := strings.Cut(s, " ")
	amount, err := ParseDecimal(number)
	if err != nil || code == "" {
		return Money{}, fmt.Errorf(`%s is not money; write digits, a space and the currency, such as "1234.50 EUR"`, input.Quote(s))
	}
	return Money{Amount: amount, Currency: code}, nil
}

// CommonCurrency returns the currency of m and n. It is an error if they have two.
func (m Money) CommonCurrency(n Money) (string, error) {
	switch {
	case m.Currency == "":
		return n.Currency, nil
	case n.Currency == "" || n.Currency == m.Currency:
		return m.Currency, nil
	}
	return "", fmt.Errorf("%s and %s are different currencies", m.Currency, n.Currency)
}

// Places returns the number of decimal places of m's currency.
func (m Money) Places() int64 {
	places, _ := currency.GetDigits(m.Currency)
	return int64(places)
}

// String shows at least the currency's decimal places, and any further ones that are not zero.
func (m Money) String() string {
	if m.Currency == "" {
		return "0"
	}
	whole, fraction, _ := strings.Cut(m.Amount.String(), ".")
	fraction = strings.TrimRight(fraction, "0")
	if fraction += strings.Repeat("0", max(0, int(m.Places())-len(fraction))); fraction != "" {
		whole += "." + fraction
	}
	return whole + " " + m.Currency
}
