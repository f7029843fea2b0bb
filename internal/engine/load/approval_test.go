package load_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/backup"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	// lenient lets any refund through.
	lenient  = "{policy: refunds, version: 2, valid_from: always, permits: [refund]}"
	orderMap = "{map: orders, source: erp, columns: {id: }, facts: [{node: {Order: row.id}}]}"
)

// A fixture is the refunds tenant, which requires approval, with two authors.
type fixture struct {
	*Tenant
	t        *testing.T
	ann, bob *tenant.Caller
}

func newFixture(t *testing.T) *fixture {
	d := &fixture{Tenant: New(t, now).Refunds(1), t: t}
	d.ann = d.Grant(&preceptv1.Grant{Name: "ann", Roles: []string{"author", "ingester"}, Sources: []string{"erp"}})
	d.bob = d.Grant(&preceptv1.Grant{Name: "bob", Roles: []string{"author"}})
	d.require(true)
	return d
}

func (d *fixture) on(other *Tenant) *fixture { return &fixture{other, d.t, d.ann, d.bob} }

func (d *fixture) require(on bool) {
	res, err := d.SetPolicyApproval(d.t.Context(), tenant.Admin(), &preceptv1.SetPolicyApprovalRequest{Required: on})
	if err != nil {
		d.t.Fatal(err)
	}
	d.Approve(res.GetProposalId())
}

// edition returns the refunds pack with other texts for some paths.
func edition(pathsAndTexts ...string) map[string]string {
	files := map[string]string{"schema.yaml": RefundSchema, "policies/p.yaml": RefundPolicy}
	for pair := range slices.Chunk(pathsAndTexts, 2) {
		files[pair[0]] = pair[1]
	}
	return files
}

func (d *fixture) tryLoad(by *tenant.Caller, files map[string]string) (*preceptv1.LoadPackResponse, error) {
	req := &preceptv1.LoadPackRequest{}
	for name, text := range files {
		req.Files = append(req.Files, &preceptv1.File{Name: name, Text: text})
	}
	return d.LoadPack(d.t.Context(), by, req)
}

func (d *fixture) load(by *tenant.Caller, pathsAndTexts ...string) *preceptv1.LoadPackResponse {
	d.t.Helper()
	res, err := d.tryLoad(by, edition(pathsAndTexts...))
	if err != nil {
		d.t.Fatal(err)
	}
	return res
}

func (d *fixture) propose(pathsAndTexts ...string) string {
	d.t.Helper()
	res := d.load(d.ann, pathsAndTexts...)
	if !res.GetNeedsApproval() || res.GetProposalId() == "" {
		d.t.Fatalf("it was not proposed: %v", res)
	}
	return res.GetProposalId()
}

func (d *fixture) try(by *tenant.Caller, id string, approve bool) error {
	_, err := d.AnswerProposal(d.t.Context(), by, &preceptv1.AnswerProposalRequest{ProposalId: id, Approve: approve, Reject: !approve, Note: "seen"})
	return err
}

// approve expects a status, and an error that mentions each of some texts. One that fails must write nothing.
func (d *fixture) approve(by *tenant.Caller, id string, want codes.Code, mentions ...string) {
	d.t.Helper()
	before := d.list()
	err := d.try(by, id, true)
	if tenant.Code(err) != want || slices.ContainsFunc(mentions, func(m string) bool { return !strings.Contains(err.Error(), m) }) {
		d.t.Errorf("%s approves: %v; want %s mentioning %q", by.GetName(), err, want, mentions)
	}
	if err != nil && !proto.Equal(before, d.list()) {
		d.t.Errorf("the refusal changed something: %v", d.list())
	}
}

func (d *fixture) list() *preceptv1.ListPoliciesResponse {
	d.t.Helper()
	res, err := d.ListPolicies(d.t.Context(), tenant.Admin(), nil)
	if err != nil {
		d.t.Fatal(err)
	}
	return res
}

func tooMuch() *preceptv1.ValidateActionRequest {
	req := Refund(1, 500)
	req.DryRun = true
	return req
}

func TestAVersionGovernsOnlyOnceAnotherApprovesIt(t *testing.T) {
	d := newFixture(t)
	id := d.propose("policies/new.yaml", lenient)
	if again := d.load(d.bob, "policies/renamed.yaml", "# again\n"+lenient); again.GetProposalId() != id || len(d.list().GetProposals()) != 1 {
		t.Errorf("the same change was proposed twice: %v", again)
	}
	denied := d.Expect(tooMuch(), Deny)
	d.approve(d.ann, id, codes.PermissionDenied, "their own")
	d.approve(d.bob, "1-00000000", codes.NotFound)
	d.approve(d.bob, id, codes.OK)
	d.approve(d.bob, id, codes.OK)
	d.approve(tenant.Admin(), id, codes.FailedPrecondition, "already approved, by bob")
	d.Expect(tooMuch(), Allow)
	d.Replays(denied.GetDecisionId())

	var got []string
	for _, v := range d.list().GetVersions() {
		got = append(got, fmt.Sprint(v.GetVersion(), " ", v.GetStanding(), " ", v.GetAuthor(), " ", v.GetApprover()))
	}
	changes, err := d.ListChanges(t.Context(), tenant.Admin(), &preceptv1.ListChangesRequest{PageSize: 3})
	for _, c := range changes.GetChanges() {
		got = append(got, c.GetActor()+" "+c.GetSummary())
	}
	if want := []string{
		"2 in force ann bob", "1 superseded admin ", "bob approved proposal " + id + ": seen", "ann proposed refunds v2",
		"admin required a second person's approval of changes to the schema, policies and maps",
	}; err != nil || !slices.Equal(got, want) {
		t.Errorf("%q, %v", got, err)
	}
	if again := d.load(d.ann, "policies/new.yaml", lenient); again.GetNeedsApproval() {
		t.Errorf("what is loaded was proposed: %v", again)
	}
}

func TestEveryKindOfChangeWaitsAndShowsInTheDiff(t *testing.T) {
	schemaWith := func(old, next string) []string {
		return []string{"schema.yaml", strings.Replace(RefundSchema, old, next, 1)}
	}
	d := newFixture(t)
	for shown, change := range map[string][]string{
		"+    rank: 9":             schemaWith("{feeds", "{rank: 9, feeds"),
		"+    fresh_for: 24h":      schemaWith("{feeds", "{fresh_for: 1d, feeds"),
		"+    feeds: [Order.held]": schemaWith("{erp:", "{mine: {feeds: [Order.held]}, erp:"),
		"+    about: [args.order]": schemaWith("irreversible,", "irreversible, about: [args.order],"),
		"+    effect: read":        schemaWith("irreversible", "read"),
		"+retired: true":           {"policies/end.yaml", "{policy: refunds, version: 2, valid_from: always, retired: true}"},
		"+{map: orders":            {"maps/orders.yaml", orderMap},
	} {
		id := d.propose(change...)
		if p := d.list().GetProposals()[0]; p.GetProposalId() != id || !strings.Contains(p.GetDiff(), "\n"+shown) {
			t.Errorf("no %q in %v", shown, p)
		}
		if d.propose(change...) != id || d.try(d.ann, id, false) != nil { // so it has not taken effect
			t.Errorf("%s: its author could not find and withdraw it", shown)
		}
		d.approve(d.bob, id, codes.FailedPrecondition, "already rejected")
	}
	if _, err := tryFile(t, d.Tenant, "bods", bodsPerson); tenant.Code(err) != codes.FailedPrecondition || !strings.Contains(err.Error(), "requires approval") {
		t.Errorf("a built-in map added to the schema: %v", err)
	}
	d.require(false)
	file(t, d.Tenant, "bods", bodsPerson)
}

func TestAPackAtStartIsNeitherLoadedNorProposed(t *testing.T) {
	d := newFixture(t)
	change := []string{"policies/new.yaml", lenient, "maps/orders.yaml", orderMap, "facts/f.jsonl", Order(2)}
	start := func() *preceptv1.LoadPackResponse {
		var files []ingest.File
		for name, text := range edition(change...) {
			files = append(files, ingest.TextFile(name, text))
		}
		res, err := Open(t, d.Store, now).OfferPack(t.Context(), files)
		if err != nil {
			t.Fatal(err)
		}
		return res
	}
	if res := start(); !res.GetNeedsApproval() || len(d.list().GetProposals()) > 0 {
		t.Errorf("%v; %v", res, d.list())
	}
	d.Expect(tooMuch(), Deny)
	d.approve(d.bob, d.propose(change...), codes.OK)
	if res := start(); res.GetNeedsApproval() {
		t.Errorf("after its approval: %v", res)
	}
	d.Expect(Refund(2, 500), Allow)
}

func TestAPacksFactsWaitForItsNextLoad(t *testing.T) {
	d := newFixture(t)
	if res := d.load(d.ann, "facts/a.jsonl", Order(2)); res.GetNeedsApproval() {
		t.Errorf("facts alone need no approval: %v", res)
	}
	change := []string{"policies/new.yaml", lenient, "facts/a.jsonl", Order(2), "facts/b.jsonl", Order(3)}
	if _, err := d.tryLoad(d.ann, edition(append(change, "facts/c.jsonl", `{"node":"No/1","source":"erp"}`)...)); err == nil || len(d.list().GetProposals()) > 0 {
		t.Errorf("a pack with a bad fact was proposed: %v", err)
	}
	id := d.propose(change...)
	d.load(d.ann, "facts/a.jsonl", Order(4)) // so the proposal must not claim that a.jsonl is as it was
	d.approve(d.bob, id, codes.OK)
	if waiting := d.list().GetProposals()[0].GetWaitingFacts(); !slices.Equal(waiting, []string{"facts/b.jsonl"}) {
		t.Errorf("waiting: %v", waiting)
	}
	d.Expect(Refund(3, 1), Deny, "UNKNOWN_ENTITY")
	if res := d.load(d.ann, change...); res.GetNeedsApproval() || slices.ContainsFunc(res.GetLoads(), (*preceptv1.Load).GetSkipped) {
		t.Errorf("after the approval: %v", res)
	}
	d.Expect(Refund(3, 1), Allow)
}

func TestAStaleProposalIsRefused(t *testing.T) {
	ranked := func(rank string) []string {
		return []string{"schema.yaml", strings.Replace(RefundSchema, "{feeds", "{rank: "+rank+", feeds", 1)}
	}
	noted := func(kind string) string { return strings.Replace(RefundSchema, "n: int", "n: "+kind, 1) }
	for why, c := range map[string]struct{ proposed, meanwhile []string }{
		"refunds has gained version 3": {[]string{"policies/a.yaml", lenient}, []string{"policies/a.yaml", strings.Replace(lenient, "2", "3", 1)}},
		"the schema has changed":       {ranked("1"), ranked("2")},
		"the map orders has changed":   {[]string{"maps/m.yaml", orderMap}, []string{"maps/m.yaml", orderMap + " # other"}},
		"policies/a.yaml:1": {
			[]string{"policies/a.yaml", "{policy: notes, version: 1, permits: [note], scope: args.n > 1}"}, []string{"schema.yaml", noted("bool")},
		},
		"would break stored facts": {
			[]string{"schema.yaml", strings.Replace(RefundSchema, "type: bool,", "type: bool, indexed: true,", 1)}, []string{"facts/f.jsonl", Hold(1)},
		},
	} {
		d := newFixture(t)
		id := d.propose(c.proposed...)
		if other := d.load(tenant.Admin(), c.meanwhile...).GetProposalId(); other != "" {
			d.approve(d.ann, other, codes.OK)
		}
		d.approve(d.bob, id, codes.FailedPrecondition, "stale", why)
	}
}

func TestEndedGrants(t *testing.T) {
	d := newFixture(t)
	replica := Open(t, d.Store, now)
	revoke := func(name string) {
		if _, err := replica.RevokeGrant(t.Context(), tenant.Admin(), &preceptv1.RevokeGrantRequest{Name: name}); err != nil {
			t.Fatal(err)
		}
	}
	id := d.propose("policies/new.yaml", lenient)
	revoke("bob")
	d.approve(d.bob, id, codes.Unauthenticated)
	revoke("ann")
	renamed := d.Grant(&preceptv1.Grant{Name: "ann.smith", Roles: []string{"author"}})
	d.approve(renamed, id, codes.FailedPrecondition, "the grant of its author, ann, has ended")
	if again := d.load(renamed, "policies/new.yaml", lenient).GetProposalId(); again == id || d.list().GetProposals()[2].GetStale() == "" {
		t.Errorf("the stale one stands for the new: %v", d.list())
	}
	d.Expect(tooMuch(), Deny)
}

func TestOnePersonUnderTwoCredentials(t *testing.T) {
	d := newFixture(t)
	d.approve(d.bob, d.propose("schema.yaml", RefundSchema+"principal: Order"), codes.OK)
	person := func(name string) *tenant.Caller {
		return d.Grant(&preceptv1.Grant{Name: name, Roles: []string{"author", "reviewer"}, Principal: "Order/1"})
	}
	id := d.load(person("cy"), "policies/new.yaml", lenient).GetProposalId()
	d.approve(person("cyril"), id, codes.PermissionDenied)
	d.approve(d.Grant(&preceptv1.Grant{Name: "CY", Roles: []string{"admin"}}), id, codes.PermissionDenied)
}

func TestReplicasAgreeOnOneProposalAndOneAnswer(t *testing.T) {
	d := newFixture(t)
	replicas := []*fixture{d, d.on(Open(t, d.Store, now))}
	for version := 2; version < 8; version++ {
		text := strings.Replace(lenient, "2", fmt.Sprint(version), 1)
		var wg sync.WaitGroup
		ids, errs := make([]string, 2), make([]error, 2)
		for i, r := range replicas {
			wg.Go(func() {
				res, err := r.tryLoad(d.ann, edition("policies/new.yaml", text))
				ids[i], errs[i] = res.GetProposalId(), err
			})
		}
		wg.Wait()
		if ids[0] != ids[1] || errors.Join(errs...) != nil {
			t.Fatal(ids, errs)
		}
		for i, r := range replicas {
			wg.Go(func() { errs[i] = r.try(d.bob, ids[0], i == version%2) })
		}
		wg.Wait()
		list, approved := d.list(), errs[version%2] == nil
		if (errs[0] == nil) == (errs[1] == nil) || (list.GetVersions()[0].GetVersion() == uint32(version)) != approved ||
			(list.GetProposals()[0].GetStatus() == "approved") != approved || !proto.Equal(list, replicas[1].list()) {
			t.Fatal(errs, list)
		}
	}
}

func TestApprovalRequiredDuringALoadHoldsIt(t *testing.T) {
	w := &watchedStore{Store: NewStore(t)}
	d := &fixture{Tenant: Open(t, w, now), t: t}
	d.Refunds(1)
	w.staged = func() error { d.on(Open(t, w.Store, now)).require(true); return nil }
	if res := d.load(tenant.Admin(), "policies/new.yaml", lenient, "facts/f.jsonl", strings.Join(orders(1100), "\n")); !res.GetNeedsApproval() {
		t.Error(res)
	}
	d.Expect(tooMuch(), Deny)
}

func TestProposalsOutliveARestartAndARestore(t *testing.T) {
	d := newFixture(t)
	d.approve(d.bob, d.propose("maps/orders.yaml", orderMap), codes.OK)
	id := d.propose("policies/new.yaml", lenient)
	var saved bytes.Buffer
	restored := NewStore(t)
	_, err := backup.Write(&saved, func(token string) (*preceptv1.ExportRecordsResponse, error) {
		return d.ExportRecords(t.Context(), tenant.Admin(), &preceptv1.ExportRecordsRequest{PageToken: token})
	})
	if err == nil {
		_, err = backup.Restore(t.Context(), restored, "the file", &saved, Time(t, now).AsTime())
	}
	if err != nil {
		t.Fatal(err)
	}
	want := d.list()
	for _, later := range []*fixture{d.on(Open(t, restored, now).Resume()), d.on(Open(t, d.Store, now))} {
		if got := later.list(); !proto.Equal(got, want) || !got.GetApprovalRequired() {
			t.Errorf("%v", got)
		}
		later.approve(d.ann, id, codes.PermissionDenied)
		later.approve(d.bob, id, codes.OK)
		later.Expect(tooMuch(), Allow)
		if res, err := later.VerifyLog(t.Context(), tenant.Admin(), &preceptv1.VerifyLogRequest{}); err != nil || len(res.GetFaults()) > 0 {
			t.Error(res, err)
		}
	}
}

func TestWhereEachVersionStands(t *testing.T) {
	d := &fixture{Tenant: New(t, "2026-06-01"), t: t}
	d.Pack(RefundSchema, strings.Join([]string{
		"{policy: a, version: 1, permits: [refund], valid_to: 2026-01-01}", "{policy: a, version: 2, permits: [refund], valid_from: 2026-01-01}",
		"{policy: a, version: 3, permits: [refund], valid_from: 2026-02-01}", "{policy: a, version: 4, permits: [refund], valid_from: 2027-01-01}",
		"{policy: b, version: 1, permits: [note]}", "{policy: b, version: 2, retired: true, valid_from: 2026-01-01}",
	}, "\n---\n"))
	got := map[string]string{}
	for _, v := range d.list().GetVersions() {
		got[fmt.Sprint(v.GetPolicy(), v.GetVersion())] = fmt.Sprint(v.GetStanding(), " ", v.GetCanGovern())
	}
	if want := map[string]string{
		"a1": "ended false", "a2": "superseded false", "a3": "in force true", "a4": "not yet in force true", "b1": "superseded false", "b2": "retired false",
	}; !maps.Equal(got, want) {
		t.Error(got)
	}
}
