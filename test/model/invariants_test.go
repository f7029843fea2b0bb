package model

import (
	"slices"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// checkNotRevokedOrStopped applies to every ALLOW, an observed or repeated one too.
func (s *story) checkNotRevokedOrStopped(c call) {
	if s.stopped || s.revoked[c.agent] {
		s.fail("%v was allowed, though its agent is revoked or the tenant is stopped", c)
	}
}

// checkRules checks an enforced ALLOW or redemption against the rules, as the facts and the other ALLOWs stand.
func (s *story) checkRules(a allow) {
	others := func(action string) []allow {
		return s.allowsWhere(func(o allow) bool {
			return o.id != a.id && o.action == action && o.order == a.order && !s.mayBeReleased(o)
		})
	}
	excepted := a.action == "refund" && s.pack.exception == inForce && customerOf(a.order) == exceptedBy
	if s.closed[a.order] && !excepted {
		s.fail("%s was allowed on a closed order", a.id)
	}
	if s.stale() && a.review == nil {
		s.fail("%s was allowed on stale facts, and nobody was asked", a.id)
	}
	if a.action != "refund" {
		return
	}
	if !s.pack.welcome[customerOf(a.order)] {
		s.fail("%s was allowed for a customer whom the pack does not list", a.id)
	}
	if total := sum(others("refund")) + a.amount; total > orderCap {
		s.fail("%s brings its order to %d", a.id, total)
	}
	if a.order == guardedOrder && !slices.ContainsFunc(others("inspect"), func(o allow) bool { return !o.observed }) {
		s.fail("%s was allowed with no enforced inspection", a.id)
	}
	if a.amount > financeAbove {
		s.checkApprovers(a)
	}
}

// mayBeReleased is also true of a permit that has run out, whose lapse the tenant may or may not have written yet.
func (s *story) mayBeReleased(a allow) bool {
	_, ran := s.ranAt[a.id]
	return a.released || a.lapses && !a.done && !s.now.Before(a.expires) && (!ran || a.void)
}

// checkApprovers requires another person for each group, each of whom still has their grant.
func (s *story) checkApprovers(a allow) {
	if a.review == nil {
		s.fail("%s was allowed with no approval", a.id)
	}
	approvers := slices.DeleteFunc(slices.Clone(a.review.approvals), func(name string) bool { return s.revoked[name] })
	for _, first := range approvers {
		inLegal := func(second string) bool { return second != first && slices.Contains(s.groups[second], "legal") }
		if slices.Contains(s.groups[first], "finance") && (a.amount <= legalAbove || slices.ContainsFunc(approvers, inLegal)) {
			return
		}
	}
	s.fail("%s of %d rests on the approvals of %v", a.id, a.amount, approvers)
}

// checkRejections checks a new case, or the use of an approval, against the rejections of the same request.
func (s *story) checkRejections(c call, approvedAt int) {
	for _, r := range s.reviewsWhere(func(r review) bool { return r.rejectedAt > approvedAt }) {
		if r.action == c.action && r.order == c.order && r.amount == c.amount && r.facts == s.changes[c.order] {
			s.fail("%v came back, though %s was rejected on the same facts", c, r.id)
		}
	}
}

// run does an action in the world, and checks all that has run against the caps.
func (s *story) run(a allow) {
	for _, o := range s.allowsWhere(func(o allow) bool { return o.id == a.id || o.key != "" && o.call == a.call }) {
		if _, ran := s.ranAt[o.id]; ran {
			s.fail("%s runs, and %s has run for the same call", a.id, o.id)
		}
	}
	if a.released {
		s.fail("%s runs, though it was released", a.id)
	}
	s.ranAt[a.id] = s.now
	s.reach("a run")
	ran := s.allowsWhere(func(o allow) bool {
		_, ran := s.ranAt[o.id]
		return ran && o.action == "refund" && !s.undone[o.id] && !o.released && (!o.void || !o.lapses)
	})
	// Each enforced ALLOW answers for itself and for all that were given before it.
	for i, last := range ran {
		if last.observed {
			continue
		}
		sameOrder := slices.DeleteFunc(slices.Clone(ran[:i+1]), func(o allow) bool { return o.order != last.order })
		if sum(sameOrder) > orderCap {
			s.fail("up to %s, %d has run on one order", last.id, sum(sameOrder))
		}
		for _, first := range ran[:i+1] {
			from := s.ranAt[first.id]
			inHour := func(o allow) bool {
				return customerOf(o.order) == customerOf(last.order) && !s.ranAt[o.id].Before(from) && s.ranAt[o.id].Sub(from) <= time.Hour
			}
			total := sum(slices.DeleteFunc(slices.Clone(ran[:i+1]), func(o allow) bool { return !inHour(o) }))
			if last.hourly > 0 && inHour(last) && total > last.hourly {
				s.fail("up to %s, %d has run for one customer in the hour from %s; the cap is %d", last.id, total, from, last.hourly)
			}
		}
	}
}

// probe returns the true verdicts of some dry runs on some orders.
func (s *story) probe(on *tenanttest.Tenant, orders ...int) (verdicts []preceptv1.Verdict) {
	for _, order := range orders {
		for _, c := range []call{{action: "inspect"}, {action: "refund", amount: 10}, {action: "refund", amount: 40}, {action: "refund", amount: 70}} {
			c.order = order
			req := c.request()
			req.DryRun = true
			res, err := on.ValidateAction(s.Context(), tenant.Admin(), req)
			s.must(err)
			verdicts = append(verdicts, trueVerdict(res.GetVerdict(), res.GetObserved()))
		}
	}
	return verdicts
}

func trueVerdict(returned preceptv1.Verdict, observed *preceptv1.Unenforced) preceptv1.Verdict {
	if observed != nil {
		return observed.GetVerdict()
	}
	return returned
}

// checkAgainstPack compares the tenant with a new one that has only the pack as it is now, as `check --pack` makes.
func (s *story) checkAgainstPack() {
	if s.stopped || s.stale() {
		return
	}
	fresh := tenanttest.Open(s, tenanttest.InMemory(s), s.clock())
	s.must(loadPack(s, fresh, s.pack))
	fresh.Facts(erpLines(s.closed)...)
	if got, want := s.probe(s.server(), spareOrder), s.probe(fresh, spareOrder); !slices.Equal(got, want) {
		s.fail("the tenant gives %v, and its pack alone %v", got, want)
	}
	s.reach("a comparison with the pack")
}

// checkNoMilder compares the verdicts on stale facts with those on the same facts, fresh.
func (s *story) checkNoMilder(stale, fresh []preceptv1.Verdict) {
	strictness := []preceptv1.Verdict{tenanttest.Allow, tenanttest.Review, tenanttest.Deny}
	for i := range stale {
		if slices.Index(strictness, stale[i]) < slices.Index(strictness, fresh[i]) {
			s.fail("probe %d is %s while stale, and %s when fresh", i, stale[i], fresh[i])
		}
	}
	s.reach("a comparison of stale with fresh")
}

// checkLog verifies the log, and replays each decision on a process that has nothing cached.
func (s *story) checkLog() {
	s.restart()
	res, err := s.server().VerifyLog(s.Context(), tenant.Admin(), &preceptv1.VerifyLogRequest{})
	s.must(err)
	if len(res.GetFaults()) > 0 {
		s.fail("the log has the faults %v", res.GetFaults())
	}
	for req := (&preceptv1.ListDecisionsRequest{PageSize: 200}); ; {
		page, err := s.server().ListDecisions(s.Context(), tenant.Admin(), req)
		s.must(err)
		for _, d := range page.GetDecisions() {
			s.server().Replays(d.GetDecisionId())
		}
		req.PageToken = page.GetNextPageToken()
		if req.GetPageToken() == "" {
			return
		}
	}
}
