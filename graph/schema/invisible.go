package schema

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/precept-graph/precept/internal/base/input"
)

// CheckNoInvisibleChars refuses an id with a character that cannot be seen, since it would name
// another node than it seems to. It is for ids as they come in: stored ones may have them.
func CheckNoInvisibleChars(id string) error {
	for _, c := range id {
		if isInvisible(c) {
			return fmt.Errorf("the id %s has the invisible character %U; remove it", input.Quote(id), c)
		}
	}
	return nil
}

// Visible returns a text without the characters that [CheckNoInvisibleChars] refuses.
func Visible(text string) string {
	return strings.Map(func(c rune) rune {
		if isInvisible(c) {
			return -1
		}
		return c
	}, text)
}

func isInvisible(c rune) bool {
	const blankBraille = '\u2800'
	return c >= utf8.RuneSelf &&
		(c == blankBraille || unicode.In(c, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point))
}
