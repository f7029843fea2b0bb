package audit

import (
	"slices"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// describeSuppositions puts into words what was supposed in finding a decision's reasons.
func describeSuppositions(d *storedv1.Decision) (sentences []string) {
	add := func(applies bool, sentence string) {
		if applies && !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	for _, r := range slices.Concat(d.GetReasons(), d.GetLifted()) {
		s := r.GetSupposition()
		add(s.GetLastKnown(), "Some facts are stale, and are taken as they were last known.")
		add(s.GetLate(), "An earlier ALLOW counts from the latest time at which its permit may have run.")
		add(len(s.GetWithoutObserved()) > 0, "An earlier ALLOW that only observing gave is left out, since it satisfies no rule.")
	}
	return sentences
}
