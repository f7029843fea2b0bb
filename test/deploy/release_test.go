//go:build deploy && linux

package deploy_test

import (
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/test/rig"
)

func TestAReleaseHasItsVersionAndItsChecksums(t *testing.T) {
	t.Parallel()
	rig.Check(t, releaseOnce())
	sums := tool("sha256sum", "--check", "--strict", "SHA256SUMS")
	sums.Dir = dist
	if out := output(t, sums); strings.Count(out, ": OK") != 2 {
		t.Errorf("want the sums of an archive and an image:\n%s", out)
	}
	dir := t.TempDir()
	output(t, tool("tar", "-xzf", filepath.Join(dist, releaseName+".tar.gz"), "-C", dir, "precept", "LICENSE"))
	if out := output(t, tool(filepath.Join(dir, "precept"), "version")); !strings.HasPrefix(out, "precept "+version+"\n") {
		t.Errorf("got %s", out)
	}
	for want, args := range map[string][]string{
		"is not a version": {"-version", "0.2"}, "is not empty": {"-version", version, "-out", dist}, "is not a platform": {"-version", version, "-platforms", "linux"},
	} {
		if out, err := tool("go", append([]string{"run", "./deploy/release"}, args...)...).CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: got %s", args, out)
		}
	}
}

func TestTheImageServesWithNothingButItsOwnFiles(t *testing.T) {
	t.Parallel()
	c := newContainer(t)
	if c.User != fmt.Sprintf("%d:%[1]d", nonroot) {
		t.Errorf("the user is %q", c.User)
	}
	if roots, err := os.ReadFile(filepath.Join(c.root, "etc/ssl/certs/ca-certificates.crt")); err != nil || !x509.NewCertPool().AppendCertsFromPEM(roots) {
		t.Errorf("it trusts no authority: %v", err)
	}
	c.put("zoned/schema.yaml", 0o644, 0, []byte("nodes: {Agent: {}}\nactions: {ping: {effect: read, args: {}}}"))
	c.put("zoned/policies/p.yaml", 0o644, 0, []byte("{policy: p, version: 1, permits: [ping], timezone: Europe/Berlin}"))
	output(t, c.command("lint", "/zoned"))

	c.Env = append(c.Env, "PRECEPT_ADMIN_TOKEN="+adminToken, "PRECEPT_TOKEN="+adminToken)
	address, _ := c.serve(append(c.Cmd, "--pack", "/packs/refunds"))
	output(t, c.command("checkpoint", "--server", address)) // which makes a key, in the volume
	output(t, c.command("verify", "--server", address))
}
