package model

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

var (
	stories = flag.Int("stories", 0, "how many stories to run (default 5, or 30 with PRECEPT_TEST_FULL set)")
	seed    = flag.Int("seed", 1, "the seed of the first story; each later one has the next")
)

const (
	quickStories = 5
	fullStories  = 30  // enough to reach every state
	steps        = 160 // of a story
)

// A story is one run of the shop: a random sequence of steps, from one seed.
type story struct {
	*testing.T
	*rand.Rand
	logModel
	world

	step    int
	now     time.Time
	store   store.Store
	servers []*tenanttest.Tenant
	saved   *savedState

	agents, reviewers []string
	groups            map[string][]string // of each reviewer
	callers           map[string]*tenant.Caller
	calls             []call

	transcript []string
	reached    *sync.Map
	cleanups   []func()
}

func TestNoStoryBreaksTheShopsRules(t *testing.T) {
	if *stories == 0 {
		*stories = quickStories
		if tenanttest.FullRun() {
			*stories = fullStories
		}
	}
	var reached sync.Map
	t.Run("seed", func(t *testing.T) {
		for n := *seed; n < *seed+*stories; n++ {
			t.Run(fmt.Sprint(n), func(t *testing.T) {
				t.Parallel()
				s := newStory(t, n, &reached)
				defer s.cleanUp()
				s.open()
				s.runSteps()
			})
		}
	})
	for _, state := range []string{
		"a run", "a redemption", "an approved ALLOW", "a repeated ALLOW", "a restore", "a refused pack",
		"a comparison with the pack", "a comparison of stale with fresh",
		"REASON_CODE_ALREADY_DONE ", "REASON_CODE_RELEASED ", "REASON_CODE_REJECTED ", "REASON_CODE_STOPPED ",
		"REASON_CODE_RULE_FAILED refunds#total", "REASON_CODE_RULE_FAILED refunds#inspected", "REASON_CODE_RULE_FAILED hourly#cap",
	} {
		if _, ok := reached.Load(state); !ok && *stories >= fullStories {
			t.Errorf("no story reached %q, so they are too narrow", state)
		}
	}
}

func newStory(t *testing.T, seed int, reached *sync.Map) *story {
	return &story{
		T: t, Rand: rand.New(rand.NewPCG(uint64(seed), 0)), now: time.Date(2026, 6, 1, 9, 0, 0, 0, time.UTC),
		logModel: logModel{
			pack:   pack{welcome: map[int]bool{0: true, 1: true, 2: true}},
			closed: map[int]bool{}, changes: map[int]int{}, observed: map[string]bool{}, allows: map[string]allow{}, reviews: map[string]review{},
		},
		world:  world{ranAt: map[string]time.Time{}, undone: map[string]bool{}, revoked: map[string]bool{}},
		groups: map[string][]string{}, callers: map[string]*tenant.Caller{}, reached: reached,
	}
}

// Cleanup takes the place of the test's own, which would hold on to every story's tenants until the last has ended.
func (s *story) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *story) cleanUp() {
	for _, f := range slices.Backward(s.cleanups) {
		f()
	}
}

// open sets the shop up, with two agents and three reviewers.
func (s *story) open() {
	s.store = tenanttest.NewStore(s)
	s.restart()
	s.must(loadPack(s, s.server(), s.pack))
	s.loadedAt = s.now
	s.reloadFacts()
	s.callers["executor"] = s.server().Grant(&preceptv1.Grant{Name: "executor", Roles: []string{"executor"}})
	for _, groups := range [][]string{nil, nil, {"finance"}, {"legal"}, {"finance", "legal"}} {
		s.grant(groups...)
	}
}

func (s *story) runSteps() {
	var mix []func()
	for _, one := range []struct {
		weight int
		step   func()
	}{
		{22, s.ask}, {12, s.retry}, {10, s.askWithCase}, {16, s.redeem}, {8, s.report}, {9, s.answer},
		{9, s.wait}, {4, s.reloadIfStale}, {3, s.closeOrOpen}, {4, s.observeOrEnforce}, {4, s.editPack},
		{2, s.revoke}, {1, s.stopForAWhile}, {1, s.restart}, {2, s.backUp}, {1, s.restore}, {2, s.focusOnOneCall},
	} {
		for range one.weight {
			mix = append(mix, one.step)
		}
	}
	for s.step = 1; s.step <= steps; s.step++ {
		pick(s, mix...)()
	}
	s.checkLog()
}

// focusOnOneCall stays with one call for a while, since some faults need many steps that bear on the same one.
func (s *story) focusOnOneCall() {
	c := s.newCall(pick(s, s.agents...))
	send, mode, order := func() { s.send([]call{c}, "") }, func() { s.toggleMode(c.action) }, func() { s.toggleOrder(c.order) }
	if s.chance(50) && !s.closed[c.order] && !s.observed[c.action] { // so that only observing may allow it
		order()
		mode()
		send()
	}
	for range 14 {
		pick(s, send, send, send, mode, mode, order, order, s.redeem, s.redeem, s.answer, s.askWithCase, s.report)()
	}
}

// server returns one of the last two processes.
func (s *story) server() *tenanttest.Tenant {
	server := pick(s, s.servers[max(0, len(s.servers)-2):]...)
	if s.chance(50) { // else it catches up as it writes
		s.must(server.Ready(s.Context()))
	}
	return server
}

func (s *story) chance(percent int) bool { return s.IntN(100) < percent }

func pick[T any](s *story, choices ...T) T { return choices[s.IntN(len(choices))] }

// pickRecent picks one of the last few, if there are any.
func pickRecent[T any](s *story, choices []T) (choice T, ok bool) {
	if len(choices) == 0 {
		return choice, false
	}
	return pick(s, choices[max(0, len(choices)-4):]...), true
}

func revisionOf(id string) int {
	revision, _ := record.RevisionOf(id)
	return int(revision)
}

func (s *story) reach(state string) { s.reached.Store(state, true) }

func (s *story) note(format string, args ...any) {
	s.transcript = append(s.transcript, fmt.Sprintf("%3d ", s.step)+fmt.Sprintf(format, args...))
}

func (s *story) fail(format string, args ...any) {
	s.Helper()
	s.Fatalf("%s\n%s", strings.Join(s.transcript, "\n"), fmt.Sprintf(format, args...))
}

func (s *story) must(err error) {
	s.Helper()
	if err != nil {
		s.fail("%v", err)
	}
}
