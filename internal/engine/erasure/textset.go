package erasure

import (
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// minTextLength is the length below which a text would be found in too many others.
const minTextLength = 4

// textSet are the texts that are being erased, in lower case, for finding them where no link leads.
type textSet map[string]bool

// add takes the strings at some places in a JSON value.
func (v textSet) add(json string, wanted func(jsontext.Pointer) bool) {
	for at, leaf := range leaves(json) {
		if leaf.Kind() == '"' && wanted(at) {
			v.addText(leaf.String())
		}
	}
}

func (v textSet) addText(text string) {
	if utf8.RuneCountInString(text) >= minTextLength {
		v[strings.ToLower(text)] = true
	}
}

// hasWordIn reports whether free text has one of the values in it, and not just inside a longer word: "Mark" is not in "bookmark".
func (v textSet) hasWordIn(text string) bool {
	text = " " + strings.ToLower(text) + " "
	joins := func(a, b byte) bool { return 'a' <= a && a <= 'z' && 'a' <= b && b <= 'z' }
	for value := range v {
		for from := 1; ; from++ {
			i := strings.Index(text[from:len(text)-1], value)
			if i < 0 {
				break
			}
			from += i
			if end := from + len(value); !joins(text[from-1], text[from]) && !joins(text[end-1], text[end]) {
				return true
			}
		}
	}
	return false
}

func everywhere(jsontext.Pointer) bool { return true }

// occursIn reports whether a text has one of the values in it.
func (v textSet) occursIn(within *storedv1.Value) bool {
	text := strings.ToLower(record.CanonicalJSON(within.GetText()))
	for value := range v {
		if strings.Contains(text, value) {
			return true
		}
	}
	return false
}

// leaves yields each string, number and literal of a JSON value with its place, as far as the text is JSON.
func leaves(json string) iter.Seq2[jsontext.Pointer, jsontext.Token] {
	return func(yield func(jsontext.Pointer, jsontext.Token) bool) {
		d := jsontext.NewDecoder(strings.NewReader(json), jsontext.AllowDuplicateNames(true))
		for {
			t, err := d.ReadToken()
			if err != nil {
				return
			}
			within, read := d.StackIndex(d.StackDepth())
			isName := within == '{' && read%2 == 1
			if !isName && !strings.ContainsRune("{}[]", rune(t.Kind())) && !yield(d.StackPointer(), t) {
				return
			}
		}
	}
}
