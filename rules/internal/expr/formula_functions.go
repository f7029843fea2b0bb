package expr

import (
	"errors"
	"strings"
	"unicode"
)

// ErrUnsaid is the value of a column that a file lacks, and the error of whatever is computed from it.
var ErrUnsaid = errors.New("the file does not say")

// buildSaid builds said(x), which is false where x needs a column that the file lacks.
func buildSaid(c *call) (code, error) {
	arg := c.args[0]
	return code{steps: arg.steps, eval: func(r *Run) any {
		why := unknownIn(arg.eval(r))
		return why == nil || why.message != ErrUnsaid.Error()
	}}, nil
}

// buildHash builds hash(text), whose result is not personal.
func buildHash(c *call) (code, error) {
	out, err := unary(func(r *Run, text string) any {
		run := rowRunOf(r)
		id, err := run.hash(text)
		if err != nil {
			return run.unknownFor(err)
		}
		return id
	})(c)
	if !out.personal {
		return out, err
	}
	hash := out.eval
	out.personal = false
	out.eval = func(r *Run) any {
		id := hash(r)
		if why := unknownIn(id); why != nil { // its message may quote the personal value
			return &unknown{message: rowRunOf(r).errorFor(why, true).Error()}
		}
		return id
	}
	return out, err
}

// salesforceID returns the 18-character form of an id that a Salesforce report gives
// in 15. The last three record the letter case of five characters each. Any other text stays as it is.
func salesforceID(_ *Run, id string) any {
	const shortLength, suffixes = 15, "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"
	isForeign := func(c rune) bool { return c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) }
	if len(id) != shortLength || strings.ContainsFunc(id, isForeign) {
		return id
	}
	var capitals [3]int
	for i, c := range []byte(id) {
		if 'A' <= c && c <= 'Z' {
			capitals[i/5] |= 1 << (i % 5)
		}
	}
	return id + string([]byte{suffixes[capitals[0]], suffixes[capitals[1]], suffixes[capitals[2]]})
}
