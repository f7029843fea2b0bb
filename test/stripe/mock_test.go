package stripe

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

// startMock returns the URL of a new stripe-mock, which refuses any API version but that of its specification.
func startMock(t *testing.T) string {
	if _, err := exec.LookPath("stripe-mock"); err != nil {
		tenanttest.Lacking(t, "this needs stripe-mock on PATH; go install the version that .ci/run names")
	}
	cmd := exec.CommandContext(t.Context(), "stripe-mock", "-http-addr", "127.0.0.1:0", "-strict-version-check")
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if address, found := strings.CutPrefix(lines.Text(), "Listening for HTTP at address: "); found {
			return "http://" + address
		}
	}
	t.Fatal("stripe-mock ended before it listened")
	return ""
}

func TestTheStarterReadsStripeMock(t *testing.T) {
	tt := starterReading(t, startMock(t))
	// Its one charge of 1.00 USD is not captured, and its one refund is of that charge.
	res := tt.Expect(refund("ch_1PgafuB7WZ01zgkWXYmPNZs8", "0.01"), tenanttest.Deny,
		"The payment was not collected", "already refunded 1.00 USD of the 0.00 USD paid")
	if reads := res.GetTrace().GetSourceReads(); len(reads) != 1 || len(reads[0].GetQueries()) != 2 || reads[0].GetFailure() != "" {
		t.Errorf("it read %v", reads)
	}
}
