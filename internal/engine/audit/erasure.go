package audit

import (
	"fmt"
	"strings"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

func describeErasure(e *storedv1.Erasure) (kind, summary string) {
	if e.GetCompletes() > 0 {
		return "erased", fmt.Sprintf("completed the erasure of revision %d", e.GetCompletes())
	}
	const shown = 5
	whose := append([]string{}, e.GetNodes()...)
	for _, revision := range e.GetDecisions() {
		whose = append(whose, fmt.Sprint("the entry at revision ", revision))
	}
	if len(whose) > shown {
		whose = append(whose[:shown], fmt.Sprint("and ", len(whose)-shown, " more"))
	}
	return "erasure", withNote("began to erase the personal values of "+strings.Join(whose, ", "), e.GetReason())
}
