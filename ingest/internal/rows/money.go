package rows

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/bojanz/currency"
	cldr "golang.org/x/text/currency"

	"github.com/precept-graph/precept/graph/value"
)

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
