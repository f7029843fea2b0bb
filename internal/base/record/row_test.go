package record

import (
	"strings"
	"testing"
)

func TestOnlyJSONThatADatabaseCanHoldFitsInSQL(t *testing.T) {
	for text, want := range map[string]bool{
		`{"a":[1.5e-300,true,false,"1e999999","\"1e999999"]}`: true, `"` + strings.Repeat("9", 2000) + `"`: true,
		``: false, `{"a":`: false, `"\ud800"`: false, `[1e999999]`: false, `1E-20000`: false, strings.Repeat("9", 2000): false,
	} {
		if fitsInSQL(text) != want {
			t.Errorf("%.60s fits: %t", text, !want)
		}
	}
}
