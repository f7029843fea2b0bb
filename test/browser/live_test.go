package browser_test

import (
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// isAbsolute tells the address of a page on another server from a path in the demo's console.
func isAbsolute(path string) bool {
	return strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://")
}

// otherOrigins has those of the servers that tests have started beside the demo.
var otherOrigins sync.Map

func allowOrigins(origins ...string) {
	for _, origin := range origins {
		otherOrigins.Store(origin, true)
	}
}

func isOfOurServers(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	_, isAllowed := otherOrigins.Load(u.Scheme + "://" + u.Host)
	return isAllowed || strings.HasPrefix(address, shared.origin+"/")
}

// livePages returns the pages of a server of its own, whose live source has answered and then failed. The demo has no such source.
func livePages(t *testing.T) []pageCase {
	bank := tenanttest.NewBank(t, "w1")
	pack := rig.Folder(t, bank.Files())
	s := rig.Serve(t, "--pack", pack, "--sources", filepath.Join(pack, "sources.yaml"))
	allowOrigins("http://" + s.Address)
	console := "http://" + s.Address + "/console/"
	reward := func() string {
		res, err := v1.NewDecisionServiceClient(s.Admin().Conn()).ValidateAction(t.Context(), tenanttest.Reward("w1", 5))
		rig.Check(t, err)
		return console + "decisions/" + res.GetDecisionId()
	}
	read := reward()
	bank.Down.Store(true)
	return []pageCase{
		{"decision-read-live", s.AdminToken(), read, 200, ""},
		{"decision-source-down", s.AdminToken(), reward(), 200, ""},
		{"overview-source-down", s.AdminToken(), console + "overview", 200, ""},
		{"entity-read-live", s.AdminToken(), console + "entity?id=Wallet/w1", 200, ""},
	}
}
