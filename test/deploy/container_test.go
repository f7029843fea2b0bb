//go:build deploy && linux

// Package deploy_test checks what is under deploy/, with no cluster and no container engine. deploy/check.sh runs it.
// In their place, the release's image is unpacked, and its binary runs there by chroot, as the image's user.
package deploy_test

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/precept-graph/precept/internal/test/rig"
)

const (
	repoRoot    = "../.."
	version     = "v0.0.0-test"
	releaseName = "precept_" + version + "_linux_" + runtime.GOARCH
	nonroot     = 65532
	adminToken  = "kq3v8Zr1TnXw7bYc4LmP9sDf2HjG6aUe"
	longKey     = "a key that only tests use"
)

// dist is the folder of the release.
var dist string

func TestMain(m *testing.M) {
	var err error
	if dist, err = os.MkdirTemp("", "precept-dist"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dist) }()
	m.Run()
}

var releaseOnce = sync.OnceValue(func() error {
	out, err := tool("go", "run", "./deploy/release", "-version", version, "-platforms", "linux/"+runtime.GOARCH, "-out", dist).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
})

// tool returns a command that runs in the repository's root.
func tool(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = repoRoot
	return cmd
}

// output runs a command that must succeed.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// A container is the unpacked image.
type container struct {
	oci.Config
	t    *testing.T
	root string
}

func newContainer(t *testing.T) *container {
	t.Helper()
	rig.Check(t, releaseOnce())
	image, err := tarball.ImageFromPath(filepath.Join(dist, releaseName+".image.tar"), nil)
	rig.Check(t, err)
	config, configErr := image.ConfigFile()
	layers, err := image.Layers()
	rig.Check(t, errors.Join(configErr, err))
	c := &container{config.Config, t, t.TempDir()}
	rig.Check(t, os.Chmod(c.root, 0o755))
	for _, layer := range layers {
		r, err := layer.Uncompressed()
		rig.Check(t, err)
		for archive := tar.NewReader(r); ; {
			h, err := archive.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			rig.Check(t, err)
			data, err := io.ReadAll(archive)
			rig.Check(t, err)
			c.put(h.Name, h.FileInfo().Mode(), h.Uid, data)
		}
		rig.Check(t, r.Close())
	}
	return c
}

// put makes a file or a folder. Only root can give it its owner.
func (c *container) put(name string, mode os.FileMode, owner int, data []byte) {
	c.t.Helper()
	path := filepath.Join(c.root, name)
	rig.Check(c.t, os.MkdirAll(filepath.Dir(path), 0o755))
	syscall.ForkLock.RLock() // a process that another test forks meanwhile would hold the binary open for writing
	defer syscall.ForkLock.RUnlock()
	if mode.IsDir() {
		rig.Check(c.t, os.MkdirAll(path, mode.Perm()))
	} else {
		rig.Check(c.t, os.WriteFile(path, data, mode))
	}
	if os.Getuid() == 0 {
		rig.Check(c.t, os.Chown(path, owner, owner))
	}
}

// command runs the image's entry point, and sees nothing of the host's files or variables.
func (c *container) command(args ...string) *exec.Cmd {
	cmd := &exec.Cmd{Path: c.Entrypoint[0], Args: append([]string{c.Entrypoint[0]}, args...), Env: c.Env, Dir: "/"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: c.root, Credential: &syscall.Credential{Uid: nonroot, Gid: nonroot}}
	if os.Getuid() != 0 {
		as := func(host int) []syscall.SysProcIDMap {
			return []syscall.SysProcIDMap{{ContainerID: nonroot, HostID: host, Size: 1}}
		}
		cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: c.root, Cloneflags: syscall.CLONE_NEWUSER, UidMappings: as(os.Getuid()), GidMappings: as(os.Getgid())}
	}
	return cmd
}

// serve runs a server until the test ends, with free ports on loopback in place of those that its arguments name.
func (c *container) serve(args []string) (address, monitorURL string) {
	c.t.Helper()
	cmd := c.command(append(args, "--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0")...)
	cmd.Stderr = c.t.Output()
	stdout, err := cmd.StdoutPipe()
	rig.Check(c.t, errors.Join(err, cmd.Start()))
	c.t.Cleanup(func() { rig.Check(c.t, errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())) })
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if url, found := strings.CutPrefix(lines.Text(), "metrics at "); found {
			monitorURL = strings.TrimSuffix(url, "/metrics")
		} else if address, found := strings.CutPrefix(lines.Text(), "listening on "); found {
			return address, monitorURL
		}
	}
	c.t.Fatal("it ended before it listened")
	return "", ""
}

// get returns a page that must be there.
func get(t *testing.T, url string) string {
	t.Helper()
	res, err := http.Get(url)
	rig.Check(t, err)
	body, err := io.ReadAll(res.Body)
	rig.Check(t, errors.Join(err, res.Body.Close()))
	if res.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", url, res.Status)
	}
	return string(body)
}
