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

const mavenSettings = `<settings><localRepository>repository</localRepository>
<mirrors><mirror><id>r</id><mirrorOf>*</mirrorOf><url>${env.REPOSITORY}</url></mirror></mirrors>
<servers><server><id>r</id><username>x</username><password>${env.GH_TOKEN}</password></server></servers></settings>`

// Each program gets only the variables that the proxy gives. Its hosts are under .test and example.com, which the fixture serves.
func TestRealProgramsTrustTheProxyAndShowItsReasons(t *testing.T) {
	tenanttest.Slow(t)
	const reason = "That host is not listed"
	for program, c := range map[string]struct{ bound, refused string }{
		"curl": {`curl -sS -H "Authorization: Bearer $GH_TOKEN" https://api.example.com`, `curl -s https://unlisted.test > out || cat out`},
		"git":  {`git ls-remote https://x:$GH_TOKEN@api.example.com/r`, `git ls-remote https://unlisted.test/r`},
		"npm": {
			`npm view a --registry https://api.example.com --//api.example.com/:_authToken=$GH_TOKEN --fetch-retries 0 --no-update-notifier`,
			`npm view a --registry https://unlisted.test --fetch-retries 0 --no-update-notifier`,
		},
		"pip": {
			`pip download a -i https://x:$GH_TOKEN@api.example.com --disable-pip-version-check`,
			`pip download a -i https://unlisted.test --retries 1 --disable-pip-version-check`,
		},
		"wget": {`wget -qO- --header "Authorization: Bearer $GH_TOKEN" https://api.example.com`, `wget https://unlisted.test`},
		"mvn":  {`REPOSITORY=https://api.example.com mvn -q -s settings.xml a:a:1:a`, `REPOSITORY=https://unlisted.test mvn -q -s settings.xml b:b:1:b`},
		"go": { // its telemetry would go on writing to the home folder after the test
			`go telemetry off; GOPROXY=https://x:$GH_TOKEN@api.example.com go list -m a.test/a@latest`,
			`GOPROXY=https://unlisted.test go list -m a.test/a@latest`,
		},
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
			for name, text := range f.Files(home) {
				check(os.WriteFile(filepath.Join(home, name), text, 0o600))
			}
			check(os.WriteFile(filepath.Join(home, "settings.xml"), []byte(mavenSettings), 0o600))
			check(os.WriteFile(filepath.Join(home, "npmrc"), []byte("ca=another's\n"), 0o600)) // which would outrank NODE_EXTRA_CA_CERTS
			run := func(command string) string {
				cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
				cmd.Dir = home
				cmd.Env = append(f.Environment(f.address, home), "PATH="+os.Getenv("PATH"), "HOME="+home,
					"GIT_CONFIG_NOSYSTEM=1", "PIP_CONFIG_FILE="+os.DevNull, "GOTOOLCHAIN=local", "GOSUMDB=off", "MAVEN_OPTS=-XX:TieredStopAtLevel=1",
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
