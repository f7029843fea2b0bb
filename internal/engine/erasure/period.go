package erasure

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/precept-graph/precept/internal/base/input"
)

// A Period is how many days decisions keep their personal values.
type Period uint32

// Forever is the period of a tenant that has set none.
const Forever Period = 0

const (
	// minPeriod outlasts a case (7 days), an approval that came at its end (7 more), and the permit that this gave.
	// So nobody is asked to approve what they can no longer read, and no rejection is erased while an earlier approval counts.
	minPeriod Period = 15
	maxPeriod Period = 36_500
)

// ParsePeriod reads "90d" or "forever". It takes no other unit, since a misread one would erase for good.
func ParsePeriod(text string) (Period, error) {
	const advice = "give days, such as 90d, or forever"
	if text == "forever" {
		return Forever, nil
	}
	unit := strings.TrimLeft(text, "0123456789")
	days, err := strconv.ParseUint(strings.TrimSuffix(text, unit), 10, 32)
	switch {
	case err == nil && days == 0 && (unit == "" || unit == "d"):
		return 0, input.Errorf("period: %s could mean at once or never; %s", input.Quote(text), advice)
	case err == nil && strings.EqualFold(unit, "m"):
		return 0, input.Errorf("period: %s could mean minutes or months; %s", input.Quote(text), advice)
	case err != nil || unit != "d":
		return 0, input.Errorf("period: %s is not a whole number of days; %s", input.Quote(text), advice)
	case Period(days) < minPeriod:
		return 0, input.Errorf("period: %s is too short, since a case and its approval may need their values for two weeks; give at least %s", text, minPeriod)
	case Period(days) > maxPeriod:
		return 0, input.Errorf("period: %s is over a hundred years; give fewer days, or forever", text)
	}
	return Period(days), nil
}

func (p Period) String() string {
	if p == Forever {
		return "forever"
	}
	return fmt.Sprintf("%dd", uint32(p))
}
