package calendar

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// pinnedHolidays is the digest of each calendar's holidays, in the years that it covers.
const pinnedHolidays = `
AT:9bd3b85e BE:b60576fb BG:f054da55 BR:16d6ae6d CA:76049b3d CY:ada82d4b CZ:2f2bcbba DE:e98ea39b DE-BB:6ef309c6
DE-BE:fb624ea5 DE-BW:518e14c0 DE-BY:518e14c0 DE-HB:6ef309c6 DE-HE:c2507967 DE-HH:6ef309c6 DE-MV:404ca066
DE-NI:6ef309c6 DE-NW:f76c2725 DE-RP:f76c2725 DE-SH:6ef309c6 DE-SL:32dfaaf2 DE-SN:f9587925 DE-ST:9c344302
DE-TH:2003284c DK:574951b7 EE:ebfb18c2 ES:8585209d FI:cb280d8b FR:17f2c01f GB:2ee72dbe GR:d9ed0e82 HR:a973d33c
HU:f328aecf IE:234a2e25 IS:23786bcf IT:f543b770 JP:42219b7b LT:9c9d2f36 LU:34bc8fb6 LV:6292772e MT:3f21a2bf
NL:68c2d397 NO:d86869b2 PL:c898180e PT:1fda1c69 RO:4514c224 SE:38c66d34 SI:2bd84996 SK:d9924dbb TARGET:85cabf11
US:cb9da23c
`

func TestTheBuiltInHolidaysNeverChangeUnseen(t *testing.T) {
	var got []string
	for _, code := range slices.Sorted(maps.Keys(holidayCalendars())) {
		digest := sha256.New()
		for _, d := range holidayCalendars()[code]() {
			if year := d.Time().Year(); year >= firstHolidayYear && year <= lastHolidayYear {
				digest.Write([]byte(d.String()))
			}
		}
		got = append(got, fmt.Sprintf("%s:%x", code, digest.Sum(nil)[:4]))
	}
	want := strings.Fields(pinnedHolidays)
	if slices.Equal(got, want) {
		return
	}
	t.Errorf("these calendars are new or have changed: %s\n"+
		"Recorded decisions may now replay differently. Either go back to the earlier rickar/cal, or check each date that "+
		"changed, raise graph.LatestEvaluator, and then update pinnedHolidays, which has %d calendars for these %d.",
		slices.DeleteFunc(slices.Clone(got), func(s string) bool { return slices.Contains(want, s) }), len(want), len(got))
}

// In the first three zones the clocks skip some midnights. The others lie either side of the date line.
func TestTheHostsZoneMovesNoHoliday(t *testing.T) {
	for _, zone := range []string{"America/Havana", "America/Santiago", "Atlantic/Azores", "Pacific/Kiritimati", "Pacific/Pago_Pago"} {
		pinned := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^TestTheBuiltInHolidaysNeverChangeUnseen$")
		pinned.Env = append(os.Environ(), "TZ="+zone)
		if out, err := pinned.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
			t.Errorf("in %s: %v\n%s", zone, err, out)
		}
	}
}
