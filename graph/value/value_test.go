package value_test

import (
	"math/big"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/value"
)

func TestTimestampsAsExportsWriteThem(t *testing.T) {
	for _, text := range []string{
		"2026-03-01T10:00:00Z", "2026-03-01t10:00:00.000z", "2026-03-01 10:00:00+00:00", "2026-03-01T11:00:00+0100",
		"2026-03-01 05:00:00 -0500", "2026-03-01 11:00:00+01", "2026-03-01T15:30+05:30", "2026-03-01 10:00:00 UTC",
	} {
		if got, err := value.ParseTimestamp(text); err != nil || value.Text(got) != "2026-03-01T10:00:00Z" {
			t.Errorf("%s gave %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"2026-03-01T10:00:00", "2026-03-01", "2026-03-01 10:00:00 EST", "01/03/2026 10:00Z", "0001-01-01T00:00:00+01:00"} {
		if got, err := value.ParseTimestamp(text); err == nil {
			t.Errorf("%s gave %v", text, got)
		}
	}
}

func TestMoneyHasItsCurrencysPlaces(t *testing.T) {
	for text, want := range map[string]string{
		"120 EUR": "120.00 EUR", "1.234 KWD": "1.234 KWD", "100 JPY": "100 JPY", "-0.00 EUR": "0.00 EUR", "-0.5 USD": "-0.50 USD",
		"100.5 JPY": "", "1.000 EUR": "", "1e2 EUR": "", "NaN EUR": "", "1,50 EUR": "", "+1 EUR": "", ".5 EUR": "", "1 eur": "", "1": "", "1  EUR": "",
		strings.Repeat("9", 41) + " EUR": "",
	} {
		if m, err := value.ParseMoney(text); (err != nil) != (want == "") || err == nil && m.String() != want {
			t.Errorf("%s gave %v, %v; want %q", text, m, err, want)
		}
	}
}

func TestDivisionRoundsTheExactQuotient(t *testing.T) {
	half := big.NewRat(1, 2)
	for x := int64(-30); x <= 30; x++ {
		for _, y := range []int64{-8, -3, 1, 2, 4, 7, 20} {
			tenths := big.NewRat(10*x, y)
			floor := new(big.Int).Div(tenths.Num(), tenths.Denom()).Int64()
			rest := new(big.Rat).Sub(tenths, big.NewRat(floor, 1))
			past, positive := rest.Cmp(half), tenths.Sign() > 0
			for rounding, up := range map[string]bool{
				"floor": false, "ceiling": true, "up": positive, "down": !positive,
				"half_up": past > 0 || past == 0 && positive, "half_even": past > 0 || past == 0 && floor%2 != 0,
			} {
				want := floor
				if up && rest.Sign() != 0 {
					want++
				}
				got, err := value.FromInt(x).Div(value.FromInt(y), 1, rounding)
				if err != nil || got.String() != big.NewRat(want, 10).FloatString(1) {
					t.Fatalf("%d / %d, %s: got %v, %v; want %d tenths", x, y, rounding, got, err, want)
				}
			}
		}
	}
}

func TestArithmeticFailsRatherThanRounds(t *testing.T) {
	x, err := value.ParseDecimal("1." + strings.Repeat("7", 39))
	for range 3 {
		if err != nil {
			t.Fatal(err)
		}
		x, err = x.Mul(x)
	}
	if err == nil {
		t.Errorf("a product of 313 digits came out as %v", x)
	}
}
