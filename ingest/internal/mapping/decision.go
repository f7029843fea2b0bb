package mapping

import (
	"regexp"
	"strings"

	"github.com/precept-graph/precept/rules"
)

var decisionID = regexp.MustCompile(`^[1-9]\d{0,17}-[0-9a-f]{8}$`)

// IsDecisionID reports whether a text has the form of a decision's id, such as "41-9f3c2ab1".
func IsDecisionID(text string) bool { return decisionID.MatchString(text) }

// namedDecision returns the id that a formula gives for the row, or nil. It often comes from metadata
// that anyone can type, so whatever is no id, or cannot even be read, names nothing and is no error.
func (c *converter) namedDecision(formula *rules.Formula) any {
	if formula == nil {
		return nil
	}
	v, err := c.interpreter.Eval(formula)
	text, _ := v.(string)
	id := strings.TrimSpace(text)
	if err != nil || !IsDecisionID(id) {
		return nil
	}
	return id
}
