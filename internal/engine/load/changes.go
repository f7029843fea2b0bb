package load

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// changeSummary counts differences by their name.
type changeSummary map[string]*change

type change struct {
	*preceptv1.Change
	lostPeriods     []string // periods
	unlistedPeriods int
}

func (all changeSummary) add(d graph.Difference) {
	const examples, periods = 3, 1000
	c := all[d.Name]
	if c == nil {
		c = &change{Change: &preceptv1.Change{Name: d.Name}}
		all[d.Name] = c
	}
	*[]*uint64{graph.Unchanged: &c.Unchanged, graph.Added: &c.Added, graph.Changed: &c.Changed, graph.Ended: &c.Ended}[d.Effect]++
	if d.Text != "" && len(c.GetExamples()) < examples {
		c.Examples = append(c.Examples, d.Text)
	}
	named := min(len(d.Lost), periods-len(c.lostPeriods))
	c.lostPeriods, c.unlistedPeriods = append(c.lostPeriods, d.Lost[:named]...), c.unlistedPeriods+len(d.Lost)-named
}

// list returns the changes in order of name, without the properties that stay as they are.
func (all changeSummary) list() (list []*preceptv1.Change) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		c := all[name]
		c.Examples = append(c.Examples, c.lostPeriods...)
		if c.unlistedPeriods > 0 {
			c.Examples = append(c.Examples, fmt.Sprintf("and %d more periods", c.unlistedPeriods))
		}
		if !strings.Contains(name, ".") || c.GetAdded()+c.GetChanged()+c.GetEnded() > 0 {
			list = append(list, c.Change)
		}
	}
	return list
}

// ErrEndsMuch is the error of a snapshot that ends more than a tenth of something, and was not confirmed.
// An export that was filtered or cut short looks just so, and may end holds and listings.
var ErrEndsMuch = errors.New("if this is the full export, confirm it with --yes")

func checkSnapshotEndsFew(report *preceptv1.Load) error {
	var ends []string
	for _, c := range report.GetChanges() {
		if held := c.GetEnded() + c.GetChanged() + c.GetUnchanged(); 10*c.GetEnded() > held {
			ends = append(ends, fmt.Sprintf("%d of %d %s", c.GetEnded(), held, c.GetName()))
		}
	}
	if len(ends) == 0 {
		return nil
	}
	return fmt.Errorf("%s: the snapshot would end %s; %w", report.GetFile(), strings.Join(ends, ", "), ErrEndsMuch)
}
