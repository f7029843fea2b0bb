package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/tenant/tenanttest"
)

// The calls are run as they stand, but for the address.
func TestTheReadmesCallsWork(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile(filepath.Join(repoRoot, "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, tool := range []string{"curl", "grpcurl"} {
		t.Run(tool, func(t *testing.T) {
			if _, err := exec.LookPath(tool); err != nil {
				tenanttest.Lacking(t, "this needs "+tool)
			}
			call := regexp.MustCompile("(?s)```sh\n(" + tool + " .*?)```").FindSubmatch(readme)
			if call == nil {
				t.Fatalf("the README has no call with %s", tool)
			}
			s := start(t, newStorage(t), "--pack", filepath.Join(repoRoot, "seed", "refunds"))
			for _, want := range []string{"VERDICT_ALLOW", "VERDICT_ALLOW", "VERDICT_DENY"} {
				sh := exec.Command("sh", "-c", strings.ReplaceAll(string(call[1]), "127.0.0.1:7450", s.address))
				sh.Env = append(os.Environ(), "PRECEPT_TOKEN="+token, "no_proxy=127.0.0.1")
				if out, err := sh.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
					t.Fatalf("got %s, %v; want %s", out, err, want)
				}
			}
		})
	}
}
