package databases

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/test/ports"
)

const (
	adminUser = "admin"
	nobody    = 65534
)

var errNotInstalled = errors.New("run test/databases.sh to install it")

// A product is what differs between PostgreSQL and MySQL.
type product struct {
	scheme        string
	adminDatabase string
	createUser    string // SQL, with USER, PASSWORD and DATABASE to fill in
	killSignal    string // it ends the server and all its children at once
	open          func(s *server, database string) *sql.DB
	drop          func(admin *sql.DB, database string) error
}

// A server is one running database server, with a folder of its own.
type server struct {
	product
	dir, port  string
	admin      *sql.DB
	supervisor *exec.Cmd
	lifeline   io.WriteCloser // the server ends when this is closed, by stop or by the end of this process
}

// findProgram looks where test/databases.sh installs, then on the PATH, and then in Debian's folders.
func findProgram(name string) (string, error) {
	cache, _ := os.UserCacheDir() // without one, the other places remain
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name)
	slices.Reverse(debian)
	installed := []string{cache + "/precept/databases/bin/" + name, "/var/cache/precept/databases/bin/" + name, name, "/usr/sbin/" + name}
	for _, candidate := range append(installed, debian...) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("this needs %s; %w", name, errNotInstalled)
}

// Psql returns the path of PostgreSQL's client, which comes with its server.
func Psql() (string, error) { return findProgram("psql") }

func newServer(p product) (*server, error) {
	port, err := ports.Reserve()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "precept-"+p.scheme)
	if err == nil && os.Getuid() == 0 {
		err = os.Chown(dir, nobody, nobody)
	}
	return &server{product: p, dir: dir, port: port}, err
}

// supervise prepares the data, and runs the server until standard input ends. A line there kills
// the server, and the next starts it again. Its arguments are the signal that ends the server, the script that prepares, and the server's command.
const supervise = `
signal=$1 prepare=$2; shift 2
if sh -ec "$prepare" </dev/null >log 2>&1; then
  while :; do
    "$@" </dev/null >>log 2>&1 &
    server=$!
    read -r _
    kill -s "$signal" "$server"
    wait
    read -r _ || break
  done
else
  touch failed
  read -r _
fi
rm -rf "$PWD"`

// start runs a shell script in the server's folder, then starts the server, and waits until it answers.
func (s *server) start(prepare string, command ...string) (err error) {
	s.supervisor = exec.Command("sh", append([]string{"-c", supervise, "sh", s.killSignal, prepare}, command...)...)
	s.supervisor.Dir = s.dir
	s.supervisor.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "PGPASSWORD=" + Password}
	s.supervisor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that it outlives a Ctrl-C, and cleans up
	if os.Getuid() == 0 {
		s.supervisor.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody} // neither server runs as root
	}
	if s.lifeline, err = s.supervisor.StdinPipe(); err != nil {
		return err
	}
	if err := s.supervisor.Start(); err != nil {
		return errors.Join(err, os.RemoveAll(s.dir))
	}
	s.admin = s.open(s, s.adminDatabase)
	if err := s.awaitStart(); err != nil {
		s.stop()
		return fmt.Errorf("%s did not start: %w", command[0], err)
	}
	return nil
}

func (s *server) awaitStart() (err error) {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if err = s.admin.Ping(); err == nil {
			return nil
		} else if _, err := os.Stat(s.dir + "/failed"); err == nil {
			break
		}
	}
	log, _ := os.ReadFile(s.dir + "/log")
	return fmt.Errorf("%w\n%s", err, log)
}

func (s *server) stop() {
	_ = s.admin.Close()
	_ = s.lifeline.Close()
	_ = s.supervisor.Wait()
}

// forTest makes a server end with a test.
func forTest(t testing.TB, start func() (*server, error)) func() (*server, error) {
	return func() (*server, error) {
		s, err := start()
		if err == nil {
			t.Cleanup(s.stop)
		}
		return s, err
	}
}
