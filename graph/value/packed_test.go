package value_test

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/value"
)

func TestAPackedValueComesBackTheSameOrIsRefused(t *testing.T) {
	decimal := func(text string) *value.Decimal {
		x, err := value.ParseNumber(text)
		if err != nil {
			t.Fatal(err)
		}
		return x
	}
	packable := []any{
		nil, value.Null{}, value.Erased{}, true, false, int64(math.MinInt64), time.Time{}, time.Date(9999, 12, 31, 1, 2, 3, 4, time.UTC), value.Date(-719_000), -time.Hour,
		"", "größe\x00", value.Ref("Order/1"), decimal("0"), decimal("-0.010"), decimal("999999999999999999"), value.Money{Amount: decimal("1.50"), Currency: "EUR"},
	}
	var p value.Packer
	for _, v := range packable {
		p.Value(v)
	}
	u := value.Unpacker(p.Bytes)
	for _, want := range packable {
		if got := u.Value(); p.Failed || reflect.TypeOf(got) != reflect.TypeOf(want) || want != nil && value.Text(got) != value.Text(want) {
			t.Errorf("%#v came back as %#v", want, got)
		}
	}
	for _, v := range []any{[]any{}, &value.Map{}, decimal("1e3"), decimal("9999999999999999999"), decimal("-9223372036854775808"), strings.Repeat("a", 1<<16)} {
		var p value.Packer
		p.Value(v)
		if !p.Failed {
			t.Errorf("%.40v was packed", v)
		}
	}
}
