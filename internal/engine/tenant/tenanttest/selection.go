package tenanttest

import (
	"flag"
	"os"
	"strconv"
	"testing"
)

// Lacking skips a test that needs something which is not there. In CI it fails instead.
func Lacking(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// FullRun reports whether PRECEPT_TEST_FULL is set, as test/run sets it. Without it, go test is the
// developer's quick loop: a few slow tests are skipped, and the seeded tests try fewer cases.
func FullRun() bool { return os.Getenv("PRECEPT_TEST_FULL") != "" }

// Slow leaves a test out of the quick loop. It is for a test that cannot be made small,
// such as one of a limit, of a whole data set, or in a browser.
func Slow(t testing.TB) {
	t.Helper()
	if !FullRun() {
		Lacking(t, "this is slow; set PRECEPT_TEST_FULL=1, as test/run does")
	}
}

// SeedProperties makes rapid's property tests the same in each run, with one number of cases
// for the quick loop and another for a full run. Call it from TestMain; the command line overrides it.
func SeedProperties(quick, full int) {
	checks := quick
	if FullRun() {
		checks = full
	}
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}
