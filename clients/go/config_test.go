package precept_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/internal/test/rig"
)

func TestBadSettingsSayWhatToDo(t *testing.T) {
	for setting, want := range map[string]string{
		"PRECEPT_TOKEN=":                     "set PRECEPT_TOKEN",
		"PRECEPT_TOKEN=a b":                  "the token has a space",
		"PRECEPT_EXECUTOR_TOKEN=é":           "the executor's token",
		"PRECEPT_SERVER=http://127.0.0.1:80": "is not host:port",
		"PRECEPT_TLS=maybe":                  "set it to true or false",
		"PRECEPT_CA=client.go":               "holds no certificate",
		"PRECEPT_CA=missing.pem":             "PRECEPT_CA: open missing.pem",
		"PRECEPT_KEY=client.go":              "PRECEPT_CERT and PRECEPT_KEY",
	} {
		t.Run(setting, func(t *testing.T) {
			name, value, _ := strings.Cut(setting, "=")
			t.Setenv("PRECEPT_TOKEN", "token")
			t.Setenv(name, value)
			if _, err := precept.Connect(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

func TestTheTokenGoesOnlyToAServerThatTheAuthorityVouchesFor(t *testing.T) {
	var seen atomic.Int32
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { seen.Add(1) }))
	s.EnableHTTP2 = true
	s.StartTLS()
	defer s.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	rig.Check(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600))
	for i, setting := range [][2]string{{"PRECEPT_TLS", "true"}, {"PRECEPT_CA", ca}} {
		t.Setenv(setting[0], setting[1])
		config, err := precept.FromEnv()
		rig.Check(t, err)
		config.Server, config.Token, config.Timeout = s.Listener.Addr().String(), "a-token", shortTimeout
		if i > 0 {
			config.Timeout = 0
		}
		c, err := precept.New(config)
		rig.Check(t, err)
		if _, err := c.WhoAmI(t.Context()); err == nil || int(seen.Load()) != i || strings.Contains(fmt.Sprintf("%+v", c), "a-token") {
			t.Errorf("with %s: got %v from %+v, after %d requests", setting[0], err, c, seen.Load())
		}
		rig.Check(t, c.Close())
	}
}
