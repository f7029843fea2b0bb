package audit

import (
	"fmt"
	"strings"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// describeStep says where a decision stands in its plan, and what it assumed. It is empty for nil.
func describeStep(step *storedv1.PlanStep) string {
	if step == nil {
		return ""
	}
	var assumed []string
	if len(step.GetDone()) > 0 {
		assumed = append(assumed, stepsWere(step.GetDone())+" done")
	}
	if len(step.GetRefused()) > 0 {
		assumed = append(assumed, stepsWere(step.GetRefused())+" refused")
	}
	text := fmt.Sprintf("Step %d of a plan, judged on revision %d", step.GetNumber(), step.GetJudgedOn())
	if len(assumed) == 0 {
		return text + "."
	}
	return text + " as if " + strings.Join(assumed, " and ") + "."
}

// stepsWere names some steps, which are in order, as in "steps 1-3, 5 were".
func stepsWere(numbers []uint32) string {
	if len(numbers) == 1 {
		return fmt.Sprintf("step %d was", numbers[0])
	}
	var runs []string
	first := numbers[0]
	for i, number := range numbers {
		if i > 0 && numbers[i-1] != number-1 {
			first = number
		}
		if first == number {
			runs = append(runs, fmt.Sprint(number))
		} else {
			runs[len(runs)-1] = fmt.Sprintf("%d-%d", first, number)
		}
	}
	return "steps " + strings.Join(runs, ", ") + " were"
}
