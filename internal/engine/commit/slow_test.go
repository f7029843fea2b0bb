package commit_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	groupSchema = `
sources: {erp: {feeds: ["*"], fresh_for: ever}}
nodes: {Group: {open: bool}, Member: {}}
edges: {members: {from: Group, to: Member}}
actions:
  mail: {effect: irreversible, args: {group: Group, urgent: bool}}
  ping: {effect: read, args: {}}
`
	groupPolicy = `
policy: mail
version: 1
permits: [mail]
rules:
  - {id: open, require: args.group.open}
  - {id: urgent, require: 'args.group.members.size() > 0 && !args.urgent', else: review}
  - {id: cap, require: 'prior(args.group, "mail").size() < 3'}
---
{policy: ping, version: 1, permits: [ping]}
`
)

// A hookedStore calls a function before it reads the facts of Group/1.
type hookedStore struct {
	store.Store
	before atomic.Pointer[func(context.Context)]
}

func (s *hookedStore) Scan(ctx context.Context, ranges ...store.Range) iter.Seq2[store.Record, error] {
	if before := s.before.Load(); before != nil && len(ranges) > 0 && strings.Contains(ranges[0].From, "Group/1") {
		(*before)(ctx)
	}
	return s.Store.Scan(ctx, ranges...)
}

func (s *hookedStore) hook(before func(context.Context)) { s.before.Store(&before) }

// duringEachRead has something happen during each read of a decision. One under the log's lock takes for ever.
func (s *hookedStore) duringEachRead(happen func()) {
	var happening sync.Mutex
	s.hook(func(ctx context.Context) {
		if _, locked := ctx.Deadline(); locked {
			<-ctx.Done()
		} else if happening.TryLock() {
			defer happening.Unlock()
			happen()
		}
	})
}

func groupFixture(t *testing.T, in store.Store, members int) (*fixture, *hookedStore) {
	s := &hookedStore{Store: in}
	tt := tenanttest.Open(t, s, noon)
	tt.Pack(groupSchema, groupPolicy)
	lines := []string{`{"covers":["*"],"valid_from":"always","source":"erp"}`, groupIs(true)}
	for i := range members {
		lines = append(lines, member(i), fmt.Sprintf(`{"edge":"members","from":"Group/1","to":"Member/%d","source":"erp"}`, i))
	}
	tt.Facts(lines...)
	return fixtureOf(t, tt), s
}

func groupIs(open bool) string {
	return fmt.Sprintf(`{"node":"Group/1","props":{"open":%t},"source":"erp"}`, open)
}

func member(id any) string { return fmt.Sprintf(`{"node":"Member/%v","source":"erp"}`, id) }

func mail(urgent bool) *request {
	return &request{Action: "mail", ArgsJson: fmt.Sprintf(`{"group":"1","urgent":%t}`, urgent)}
}

func TestADecisionThatWaitsForTheStoreHoldsUpNobodyElse(t *testing.T) {
	d, s := groupFixture(t, tenanttest.NewStore(t), 2)
	other := d.Agent("other", "ping")
	stuck, free := make(chan struct{}), make(chan struct{})
	getStuck := sync.OnceFunc(func() { close(stuck) })
	s.hook(func(context.Context) {
		s.hook(func(ctx context.Context) {
			getStuck()
			select {
			case <-free:
			case <-ctx.Done():
			}
		})
		d.Facts(groupIs(false)) // so it must be made again, with a read that does not end
	})
	var slow sync.WaitGroup
	slow.Go(func() { d.ask(d.bot, mail(false), deny, "mail#open") })
	<-stuck
	d.ask(other, &request{Action: "ping"}, allow)
	d.setSwitch("agent", "other", true)
	close(free)
	slow.Wait()
}

func TestLargeDecisions(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	d, s := groupFixture(t, tenanttest.InMemory(t), budget.MaxWithoutTurn/5)

	t.Run("are refused if what they read keeps changing", func(t *testing.T) {
		s.duringEachRead(func() { d.Facts(groupIs(true)) })
		defer s.before.Store(nil)
		_, err := d.ValidateAction(t.Context(), d.bot, mail(false))
		if tenant.Code(err) != codes.Aborted {
			t.Errorf("got %v", err)
		}
	})
	t.Run("are not overtaken by other facts, or others' stops", func(t *testing.T) {
		d.Facts(groupIs(true))
		s.duringEachRead(func() {
			d.Facts(member("other"))
			d.setSwitch("task", "other", true)
		})
		defer s.before.Store(nil)
		dry := mail(false)
		dry.DryRun = true
		if res := d.ask(tenant.Admin(), dry, allow); res.GetTrace() != nil {
			t.Error("the answer has its whole trace")
		}
	})
	t.Run("can be approved and redeemed once", func(*testing.T) {
		req := mail(true)
		req.ReviewId = d.ask(d.bot, req, review).GetReviewId()
		_, err := d.AnswerReview(t.Context(), tenant.Admin(), &preceptv1.AnswerReviewRequest{ReviewId: req.GetReviewId(), Approve: true})
		d.expectError(err, codes.OK, "")
		_, permit := d.permit(d.bot, req)
		d.redeem(permit, allow)
		d.redeem(permit, deny, "already redeemed")
	})
	t.Run("keep their order and their cap", func(t *testing.T) {
		var verdicts [2]string
		var callers sync.WaitGroup
		for i := range verdicts {
			callers.Go(func() {
				res, err := d.ValidateActions(t.Context(), d.bot, &preceptv1.ValidateActionsRequest{Requests: []*request{mail(false), {Action: "ping"}, mail(false)}})
				var last uint64
				for _, r := range res.GetResults() {
					verdicts[i] += r.GetResponse().GetVerdict().String()
					if r.GetResponse().GetRevision() <= last {
						t.Errorf("out of order: %v", res)
					}
					last = r.GetResponse().GetRevision()
				}
				d.expectError(err, codes.OK, "")
			})
		}
		callers.Wait()
		if all := verdicts[0] + verdicts[1]; strings.Count(all, "ALLOW") != 4 || strings.Count(all, "DENY") != 2 {
			t.Errorf("got %v", verdicts)
		}
	})
}
