package sandbox

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
)

// useGo lets the sandbox read the Go that runs the tests.
func (u *user) useGo() {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	rig.Check(u.t, err)
	u.configure(`"read":[%q]`, strings.TrimSpace(string(root)))
	u.env = append(u.env, "PATH="+strings.TrimSpace(string(root))+"/bin:/usr/bin:/bin", "CGO_ENABLED=0")
}

func TestAGoProjectBuildsAndKeepsItsCache(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	u := newUser(t)
	u.useGo()
	u.outside(`go mod init example.com/app; echo 'package main; func main() { println("built") }' > main.go`)
	expectText(t, u.inside(`go build && ./app`), "built")
	u.inside(`rm app; go build -x 2> steps; no grep /compile steps`)
}

func TestANodeProjectInstallsAndTests(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	u := newUser(t)
	npm, err := exec.LookPath("npm")
	if err != nil {
		tenanttest.Lacking(t, "this needs Node.js and npm")
	}
	if prefix := filepath.Dir(filepath.Dir(npm)); prefix != "/" {
		u.configure(`"read":[%q]`, prefix)
		u.env = append(u.env, "PATH="+filepath.Dir(npm)+":/usr/bin:/bin")
	}
	u.outside(`mkdir lib; echo '{"name": "lib", "version": "1.0.0"}' > lib/package.json; echo 'exports.text = "hello"' > lib/index.js
		echo '{"scripts": {"test": "node --test"}, "dependencies": {"lib": "file:lib"}}' > package.json
		echo 'require("node:test")("serves", async () => {
			const server = require("http").createServer((_, res) => res.end(require("lib").text)).listen(0)
			require("assert").equal(await (await fetch("http://localhost:" + server.address().port)).text(), "hello")
			server.close(); server.closeAllConnections()
		})' > app.test.js`)
	u.expect(u.confined(`npm install --offline --no-audit && npm test`), 0, "pass 1")
}

func TestAPythonProjectTests(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.outside(`echo 'import multiprocessing, socket, tempfile, unittest
class Test(unittest.TestCase):
    def test_what_tests_need(self):
        with tempfile.TemporaryFile(), multiprocessing.Lock(), socket.create_server(("localhost", 0)) as server:
            socket.create_connection(server.getsockname()).close()' > test_app.py`)
	u.expect(u.confined(`python3 -m venv --without-pip .venv && .venv/bin/python -m unittest`), 0, "Ran 1 test")
}
