package proxy_test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

// Each program gets only the variables that the proxy gives. Its hosts are under .test and example.com, which the fixture serves.
func TestRealProgramsTrustTheProxyAndShowItsReasons(t *testing.T) {
	tenanttest.Slow(t)
	const reason = "That host is not listed"
	for program, c := range map[string]struct{ bound, refused string }{
		"curl": {`curl -sS -H "Authorization: Bearer $GH_TOKEN" https://api.example.com`, `curl -sSi https://unlisted.test`},
		"git":  {`git ls-remote https://x:$GH_TOKEN@api.example.com/r`, `GIT_TRACE_CURL=1 git ls-remote https://unlisted.test/r`},
		"npm": {
			`npm view a --registry https://api.example.com --//api.example.com/:_authToken=$GH_TOKEN --fetch-retries 0 --no-update-notifier`,
			`npm view a --registry https://unlisted.test --fetch-retries 0 --no-update-notifier`,
		},
		"pip": {
			`pip download a -i https://x:$GH_TOKEN@api.example.com --disable-pip-version-check`,
			`pip download a -i https://unlisted.test --retries 1 --disable-pip-version-check`,
		},
		"go": {`GOPROXY=https://x:$GH_TOKEN@api.example.com go list -m a.test/a@latest`, `GOPROXY=https://unlisted.test go list -m a.test/a@latest`},
	} {
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil {
				tenanttest.Lacking(t, err.Error())
			}
			f := newFixture(t).bind("api.example.com").start()
			authenticated := make(chan bool, 100)
			f.host(publicAddress, func(w http.ResponseWriter, r *http.Request) {
				if _, password, _ := r.BasicAuth(); password == realToken || strings.HasSuffix(r.Header.Get("Authorization"), realToken) {
					authenticated <- true
					_, _ = io.WriteString(w, "{}")
					return
				}
				w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
				w.WriteHeader(http.StatusUnauthorized)
			})
			home := t.TempDir()
			check(os.WriteFile(filepath.Join(home, "bundle.pem"), f.CABundle(), 0o600))
			check(os.WriteFile(filepath.Join(home, "npmrc"), []byte("ca=another's\n"), 0o600)) // which would outrank NODE_EXTRA_CA_CERTS
			run := func(command string) string {
				cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
				cmd.Dir = home
				cmd.Env = append(f.Environment(f.address, filepath.Join(home, "bundle.pem")), "PATH="+os.Getenv("PATH"), "HOME="+home,
					"GIT_CONFIG_NOSYSTEM=1", "PIP_CONFIG_FILE="+os.DevNull, "GOTOOLCHAIN=local", "GOSUMDB=off",
					"NPM_CONFIG_GLOBALCONFIG="+filepath.Join(home, "npmrc"))
				out, _ := cmd.CombinedOutput() // no host here has what they look for
				return string(out)
			}
			out := run(c.bound)
			if len(authenticated) == 0 {
				t.Errorf("the host got no real token: %s", out)
			}
			f.has(run(c.refused), reason)
		})
	}
}
