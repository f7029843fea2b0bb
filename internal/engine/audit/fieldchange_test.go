package audit

import (
	"testing"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

func TestAChangeInWords(t *testing.T) {
	const add, set = storedv1.Operation_OPERATION_ADD, storedv1.Operation_OPERATION_SET
	for want, c := range map[string]*storedv1.Change{
		"less 40.00 EUR":                        {Operation: add, Value: &storedv1.Value{Text: `"-40.00 EUR"`}},
		"plus 5":                                {Operation: add, Value: &storedv1.Value{Text: `5`}},
		"plus 1 of business, less 1 of economy": {Operation: add, Value: &storedv1.Value{Text: `{"business":1,"economy":-1}`}},
		"changed by (erased)":                   {Operation: add, Value: &storedv1.Value{Seal: []byte{1}}},
		"changed in an unknown way":             {Operation: add},
		"set to -3":                             {Operation: set, Value: &storedv1.Value{Text: `-3`}},
		`set to ""`:                             {Operation: set, Value: &storedv1.Value{Text: `""`}},
	} {
		if got := effectOf(c); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
