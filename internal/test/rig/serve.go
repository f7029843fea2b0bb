package rig

import (
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	precept "github.com/precept-graph/precept/clients/go"
)

// Serve runs a server for one test, with some more arguments to `precept serve`.
func Serve(t testing.TB, args ...string) *Server {
	t.Helper()
	s := &Server{Binary: Binary(t), token: rand.Text()}
	cmd := exec.Command(s.Binary, append([]string{"serve", "--listen", "127.0.0.1:0", "--data", filepath.Join(t.TempDir(), "data")}, args...)...)
	cmd.Env = s.serverEnv()
	var err error
	s.Address, err = Listening(cmd)
	Check(t, err)
	s.admin, err = precept.New(precept.Config{Server: s.Address, Token: s.token})
	t.Cleanup(func() { Check(t, errors.Join(s.admin.Close(), cmd.Process.Signal(os.Interrupt), cmd.Wait())) })
	Check(t, err)
	return s
}

func (s *Server) serverEnv() []string {
	return append(os.Environ(), "PRECEPT_ADMIN_TOKEN="+s.token,
		"PRECEPT_HASH_KEY=a key that only tests use", "PRECEPT_CHECKPOINT_KEY=another that only tests use")
}

// AdminToken returns the token of the first tenant's admin.
func (s *Server) AdminToken() string { return s.token }

// Admin returns a client with that token.
func (s *Server) Admin() *precept.Client { return s.admin }

// Folder writes some files, by path, into a folder that lasts until the test ends.
func Folder(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		Check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
	}
	return dir
}

// As returns the server as the admin of another of its tenants has it.
func (s *Server) As(adminToken string) *Server {
	return &Server{Binary: s.Binary, Address: s.Address, token: adminToken, admin: s.admin.As(adminToken)}
}
