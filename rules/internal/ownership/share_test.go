package ownership

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func (s Share) rat() *big.Rat {
	return new(big.Rat).SetFrac(s.scaled(s.places), largePowers()[s.places])
}

// randomShare draws digits of every length, so that small and large ones meet, and sums and products overflow.
func randomShare(t *testing.T, random *rand.Rand) Share {
	digits := make([]byte, []int{1, 2, 8, 9, 17, 18, 19, 20, 40, 150}[random.IntN(10)])
	for i := range digits {
		digits[i] = "0012345678999"[random.IntN(13)]
	}
	text := []string{"0", "7", "18", "99"}[random.IntN(4)] + "." + string(digits)
	s, ok := ParsePercent(text)
	want, _ := new(big.Rat).SetString(text + "e-2")
	if !ok || s.rat().Cmp(want) != 0 || s.Percent() != strings.TrimSuffix(strings.TrimRight(text, "0"), ".") {
		t.Fatalf("%s was read as %s, %t", text, s.Percent(), ok)
	}
	return s
}

func TestArithmeticIsExactOrRoundsOutward(t *testing.T) {
	random, last := rand.New(rand.NewPCG(1, 2)), Share{small: 1, places: maxPlaces}.rat()
	for range 5000 {
		a, b := randomShare(t, random), randomShare(t, random)
		x, y := a.rat(), b.rat()
		if a.Cmp(b) != x.Cmp(y) || a.plus(b).rat().Cmp(new(big.Rat).Add(x, y)) != 0 || a.plus(b).minus(b).Cmp(a) != 0 {
			t.Fatalf("%s%% and %s%% do not add up", a.Percent(), b.Percent())
		}
		product, least, most := new(big.Rat).Mul(x, y), a.times(b, down).rat(), a.times(b, up).rat()
		width := new(big.Rat).Sub(most, least)
		if least.Cmp(product) > 0 || most.Cmp(product) < 0 || width.Cmp(last) > 0 || a.places+b.places <= maxPlaces && width.Sign() != 0 {
			t.Fatalf("%s%% × %s%% is not from %s to %s", a.Percent(), b.Percent(), least, most)
		}
		if places := random.Int32N(30); a.round(places, down).Cmp(a) > 0 || a.round(places, up).Cmp(a) < 0 {
			t.Fatalf("%s%% rounds inward at %d places", a.Percent(), places)
		}
	}
}

func TestOnlyPercentagesAreRead(t *testing.T) {
	for text, want := range map[string]bool{
		"0": true, "100": true, "100.000": true, "100.00000000000000000000000001": false, "101": false, "1000": false, "-1": false, "": false, "1e1": false,
	} {
		if _, ok := ParsePercent(text); ok != want {
			t.Errorf("%q: got %t", text, ok)
		}
	}
}
