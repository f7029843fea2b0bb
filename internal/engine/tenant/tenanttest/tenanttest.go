// Package tenanttest drives a tenant in process, as its users would. Tests of the real binary use internal/test/rig.
package tenanttest

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// The verdicts.
const (
	Allow  = preceptv1.Verdict_VERDICT_ALLOW
	Deny   = preceptv1.Verdict_VERDICT_DENY
	Review = preceptv1.Verdict_VERDICT_REVIEW
)

// CheckpointKey is the secret behind every tenant's checkpoints.
const CheckpointKey = "another that only tests use"

// A Tenant is a tenant whose clock stands still until it is set, and whose methods fail the test on an error.
type Tenant struct {
	*tenant.Tenant
	Store store.Store
	// HashKey is the secret behind a map's hash(). A test may change it between loads.
	HashKey string

	t     testing.TB
	now   atomic.Int64
	ahead *atomic.Int64 // of the host's clock, if it follows that
}

// New returns an empty tenant at a time.
func New(t testing.TB, now string) *Tenant {
	t.Helper()
	return Open(t, NewStore(t), now)
}

// Open returns the tenant in a store. A second one on the same store is a replica, or a restart.
func Open(t testing.TB, s store.Store, now string) *Tenant {
	t.Helper()
	return OpenWith(t, s, now, func(*tenant.Options) {})
}

// OpenWith is [Open] with other options, such as the host's own clock.
func OpenWith(t testing.TB, s store.Store, now string, adjust func(*tenant.Options)) *Tenant {
	t.Helper()
	tt := &Tenant{Store: s, HashKey: "a key that only tests use", t: t}
	tt.SetClock(now)
	opts := tenant.Options{
		Clock:         func() time.Time { return time.UnixMicro(tt.now.Load()) },
		HashKey:       func() ([]byte, error) { return []byte(tt.HashKey), nil },
		CheckpointKey: func() ([]byte, error) { return []byte(CheckpointKey), nil },
	}
	adjust(&opts)
	var err error
	if tt.Tenant, err = tenant.Open(t.Context(), s, opts); err != nil {
		t.Fatal(err)
	}
	CloseAfter(t, tt)
	return tt
}

// Time reads a date or a timestamp.
func Time(t testing.TB, text string) *timestamppb.Timestamp {
	t.Helper()
	at, err := value.ParseInstant(text)
	if err != nil {
		t.Fatal(err)
	}
	return timestamppb.New(at.Time())
}

// SetClock sets the host's clock.
func (tt *Tenant) SetClock(now string) { tt.now.Store(Time(tt.t, now).AsTime().UnixMicro()) }

// TryPack loads a pack from its files' texts, by path.
func (tt *Tenant) TryPack(files map[string]string) (*preceptv1.LoadPackResponse, error) {
	req := &preceptv1.LoadPackRequest{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		req.Files = append(req.Files, &preceptv1.File{Name: name, Data: []byte(files[name])})
	}
	return tt.LoadPack(tt.t.Context(), tenant.Admin(), req)
}

// Pack loads a schema and one file of policies.
func (tt *Tenant) Pack(schema, policies string) *preceptv1.LoadPackResponse {
	tt.t.Helper()
	res, err := tt.TryPack(map[string]string{"schema.yaml": schema, "policies/p.yaml": policies})
	if err != nil {
		tt.t.Fatal(err)
	}
	return res
}

// TryFacts makes one load of some lines.
func (tt *Tenant) TryFacts(lines ...string) (*preceptv1.Load, error) {
	res, err := tt.LoadFacts(tt.t.Context(), tenant.Admin(), &preceptv1.LoadFactsRequest{
		File: &preceptv1.File{Name: "facts.jsonl", Data: []byte(strings.Join(lines, "\n"))}, ConfirmSnapshot: true,
	})
	return res.GetLoad(), err
}

// Facts is [Tenant.TryFacts] for a load that must succeed.
func (tt *Tenant) Facts(lines ...string) *preceptv1.Load {
	tt.t.Helper()
	load, err := tt.TryFacts(lines...)
	if err != nil {
		tt.t.Fatal(err)
	}
	return load
}

// Ask sends a request, and checks that its decision replays the same.
func (tt *Tenant) Ask(req *preceptv1.ValidateActionRequest) *preceptv1.ValidateActionResponse {
	tt.t.Helper()
	res, err := tt.ValidateAction(tt.t.Context(), tenant.Admin(), req)
	if err != nil {
		tt.t.Fatal(err)
	}
	tt.Replays(res.GetDecisionId())
	return res
}

// Replays checks that a decision replays the same.
func (tt *Tenant) Replays(id string) {
	tt.t.Helper()
	replay, err := tt.ReplayDecision(tt.t.Context(), tenant.Admin(), &preceptv1.ReplayDecisionRequest{DecisionId: id})
	if err != nil || !replay.GetSame() {
		tt.t.Errorf("replay of %s: %v %v", id, replay.GetDifferences(), err)
	}
}

// Expect sends a request, and checks the verdict and that the reasons mention each of some texts.
func (tt *Tenant) Expect(
	req *preceptv1.ValidateActionRequest, want preceptv1.Verdict, mentions ...string,
) *preceptv1.ValidateActionResponse {
	tt.t.Helper()
	res := tt.Ask(req)
	var reasons string
	for _, r := range res.GetReasons() {
		reasons += "\n\t" + r.GetCode().String() + " " + r.GetRule() + ": " + r.GetMessage()
	}
	if res.GetVerdict() != want || slices.ContainsFunc(mentions, func(m string) bool { return !strings.Contains(reasons, m) }) {
		tt.t.Errorf("%s %s: got %s, want %s mentioning %q%s", req.GetAction(), req.GetArgsJson(), res.GetVerdict(), want, mentions, reasons)
	}
	return res
}
