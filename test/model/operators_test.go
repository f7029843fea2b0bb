package model

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/engine/backup"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// This file has the steps of the clock, the ERP, authors and admins.

const (
	longPermit = 50 * time.Minute
	freshFor   = 6 * time.Hour
)

func (s *story) clock() string { return s.now.Format(time.RFC3339) }

func (s *story) stale() bool { return s.now.Sub(s.loadedAt) > freshFor }

func (s *story) wait() {
	s.now = s.now.Add(pick(s, time.Second, time.Minute, 4*time.Minute, 4*time.Minute, 20*time.Minute, 45*time.Minute, 57*time.Minute, 57*time.Minute, 7*time.Hour))
	for _, server := range s.servers {
		server.SetClock(s.clock())
	}
	s.note("it is %s", s.clock())
	if s.chance(50) {
		s.must(s.server().LapsePermits(s.Context()))
	}
}

// reloadFacts loads the ERP's facts again, which makes them fresh.
func (s *story) reloadFacts() {
	all := []int{0, 1, 2, 3, 4, 5, spareOrder}
	var stale []preceptv1.Verdict
	if s.stale() && !s.stopped {
		s.must(s.server().LapsePermits(s.Context())) // so that none lapses between the probes
		stale = s.probe(s.server(), all...)
	}
	s.server().Facts(erpLines(s.closed)...)
	s.loadedAt = s.now
	s.note("the ERP's facts are loaded")
	if stale != nil {
		s.checkNoMilder(stale, s.probe(s.server(), all...))
	}
}

func (s *story) reloadIfStale() {
	if s.stale() {
		s.reloadFacts()
	}
}

func (s *story) closeOrOpen() {
	s.toggleOrder(pick(s, 0, guardedOrder, guardedOrder, 2, 3, spareOrder))
}

func (s *story) toggleOrder(order int) {
	s.reloadIfStale()
	s.closed[order] = !s.closed[order]
	s.changes[order]++
	s.note("order %d is closed: %t", order, s.closed[order])
	s.reloadFacts()
}

func (s *story) observeOrEnforce() { s.toggleMode(pick(s, "inspect", "inspect", "refund")) }

func (s *story) toggleMode(action string) {
	s.observed[action] = !s.observed[action] && s.chance(70)
	s.server().Observe(s.observed[action], action)
	s.note("%s is observed: %t", action, s.observed[action])
}

func loadPack(t testing.TB, into *tenanttest.Tenant, p pack) error {
	req, files := &preceptv1.LoadPackRequest{Folder: &preceptv1.Folder{Name: "shop"}}, p.files()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		req.Files = append(req.Files, &preceptv1.File{Name: name, Data: []byte(files[name])})
	}
	_, err := into.LoadPack(t.Context(), tenant.Admin(), req)
	return err
}

// editPack changes the folder, rightly or not, and loads it. If that is refused, the author takes the change back.
func (s *story) editPack() {
	edited := s.pack.clone()
	customer := s.IntN(customers + 1)
	switch s.IntN(7) {
	case 0, 1:
		edited.hourlyCaps = append(edited.hourlyCaps, pick(s, 40, 60, 90))
	case 2:
		edited.hourlyCaps = edited.hourlyCaps[:max(0, len(edited.hourlyCaps)-1)]
	case 3:
		edited.redeems = !edited.redeems
	case 4, 5:
		edited.exception = pick(s, absent, inForce, inForce, retired)
	case 6:
		if edited.welcome[customer] {
			delete(edited.welcome, customer)
		} else {
			edited.welcome[customer] = true
		}
	}
	err := loadPack(s, s.server(), edited)
	s.note("the pack is %+v: %v", edited, err)
	if err != nil {
		s.reach("a refused pack")
		s.must(loadPack(s, s.server(), s.pack))
	} else {
		if !maps.Equal(s.pack.welcome, edited.welcome) {
			for order := range orders {
				s.changes[order]++
			}
		}
		s.pack = edited
	}
	s.checkAgainstPack()
}

// grant gives a new agent or reviewer a token.
func (s *story) grant(groups ...string) {
	g := &preceptv1.Grant{Name: fmt.Sprint("agent", len(s.callers)), Roles: []string{"agent"}, Actions: []string{"*"}}
	names := &s.agents
	if len(groups) > 0 {
		g, names = &preceptv1.Grant{Name: fmt.Sprint("reviewer", len(s.callers)), Roles: []string{"reviewer"}, Groups: groups}, &s.reviewers
	}
	*names = append(*names, g.GetName())
	s.groups[g.GetName()] = groups
	s.callers[g.GetName()] = s.server().Grant(g)
}

// revoke ends someone's grant. They go on trying, beside their successor.
func (s *story) revoke() {
	name := pick(s, slices.Concat(s.agents, s.reviewers, s.reviewers)...)
	if s.revoked[name] {
		return
	}
	_, err := s.server().RevokeGrant(s.Context(), tenant.Admin(), &preceptv1.RevokeGrantRequest{Name: name})
	s.must(err)
	s.revoked[name] = true
	s.note("%s is revoked", name)
	s.grant(s.groups[name]...)
}

func (s *story) setStopped(stop bool) {
	_, err := s.server().SetSwitch(s.Context(), tenant.Admin(), &preceptv1.SetSwitchRequest{Switch: &preceptv1.Switch{Kind: "tenant", Stop: stop}})
	s.must(err)
	s.stopped = stop
	s.note("the tenant is stopped: %t", stop)
}

// stopForAWhile throws the kill switch, which ends the permits that there are.
func (s *story) stopForAWhile() {
	s.setStopped(true)
	for _, a := range s.allowsWhere(func(a allow) bool { return a.permit != "" }) {
		a.void = true
		s.allows[a.id] = a
	}
	s.tryEverything()
	s.setStopped(false)
}

func (s *story) tryEverything() {
	for _, step := range []func(){s.ask, s.retry, s.askWithCase, s.redeem} {
		step()
	}
}

// restart opens another process on the store. The last one goes on as a replica.
func (s *story) restart() {
	s.servers = append(s.servers, tenanttest.Open(s, s.store, s.clock()))
	s.note("a new process starts")
}

// A savedState is a backup, with the model's state at that time.
type savedState struct {
	file []byte
	logModel
	agents, reviewers []string
	revoked           map[string]bool
}

func (s *story) backUp() {
	var file bytes.Buffer
	server := s.server()
	_, err := backup.Write(&file, func(token string) (*preceptv1.ExportRecordsResponse, error) {
		return server.ExportRecords(s.Context(), tenant.Admin(), &preceptv1.ExportRecordsRequest{PageToken: token})
	})
	s.must(err)
	s.saved = &savedState{file.Bytes(), s.clone(), slices.Clone(s.agents), slices.Clone(s.reviewers), maps.Clone(s.revoked)}
	s.note("a backup is made")
}

// restore loses all since the backup. The admin then repeats the revocations, as they are told to, and resumes.
func (s *story) restore() {
	if s.saved == nil {
		return
	}
	s.store, s.servers = tenanttest.NewStore(s), nil
	_, err := backup.Restore(s.Context(), s.store, "the backup", bytes.NewReader(s.saved.file), s.now)
	s.must(err)
	s.logModel = s.saved.clone()
	s.agents, s.reviewers = slices.Clone(s.saved.agents), slices.Clone(s.saved.reviewers)
	s.stopped = true
	for id, a := range s.allows {
		a.void = true
		s.allows[id] = a
	}
	for id, r := range s.reviews {
		r.approvals = nil
		s.reviews[id] = r
	}
	s.calls = slices.DeleteFunc(s.calls, func(c call) bool { return !slices.Contains(s.agents, c.agent) })
	s.note("the backup is restored")
	s.reach("a restore")
	s.restart()
	s.tryEverything()
	for _, name := range slices.Concat(s.agents, s.reviewers) {
		if s.revoked[name] && !s.saved.revoked[name] {
			_, err := s.server().RevokeGrant(s.Context(), tenant.Admin(), &preceptv1.RevokeGrantRequest{Name: name})
			s.must(err)
			s.grant(s.groups[name]...)
		}
	}
	s.setStopped(false)
}
