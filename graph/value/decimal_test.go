package value

import (
	"testing"

	"github.com/cockroachdb/apd/v3"
	"pgregory.net/rapid"
)

func TestShortNumbersAreReadAndAddedAsLongOnesAre(t *testing.T) {
	texts := []string{"0", "-0", "0.00", "-0.000", "1", "-1", "007", "0.10", "-0.10", "40.00", "-40.00", "1.005",
		"999999999999999999", "-999999999999999999", "9223372036854775807", "9999999999999999.99", "99999999999999999.99"}
	for seed := range 40 {
		texts = append(texts, rapid.StringMatching(`-?[0-9]{1,12}(\.[0-9]{1,9})?`).Example(seed))
	}
	for _, a := range texts {
		x, _ := ParseDecimal(a)
		if long, _ := ParseNumber(a); x.String() != long.String() {
			t.Errorf("%s is read as %s", a, x)
		}
		for _, b := range texts {
			y, _ := ParseDecimal(b)
			got, _ := x.Add(y)
			if want, _ := computeExactly((*apd.Context).Add, x, y); got.String() != want.String() {
				t.Errorf("%s + %s is %s, not %s", a, b, got, want)
			}
		}
	}
}
