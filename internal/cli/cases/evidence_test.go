package cases

import (
	"bytes"
	"flag"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/evidence"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/seed"
)

var everyCase = flag.Bool("every-case", false, "export the decisions of every case of the examples, and not of each eighth")

// Offline, each decision must come out as it does on the server, with the same trace.
func TestTheDecisionsOfTheExamplesReplayFromTheirBundles(t *testing.T) {
	tenanttest.Slow(t)
	for _, name := range seed.Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files, err := ingest.PackFiles(seed.Pack(name))
			check(t, err)
			s, err := schemaOf(files)
			check(t, err)
			all, err := read(seed.Pack(name), "*", s)
			check(t, err)
			shared, err := openTenant(t.Context(), files, Live{})
			check(t, err)
			tried, exported := 0, 0
			for i, c := range all {
				if i%8 != 0 && !*everyCase { // each bundle compiles its policies anew
					continue
				}
				if hasGivenDecisions(c.after) { // which were never evaluated, and so do not replay
					continue
				}
				in := shared
				tried++
				if c.needsOwnTenant() {
					in, err = openTenant(t.Context(), files, Live{})
					check(t, err)
				}
				_, err = c.runOn(t.Context(), in)
				check(t, err)
				if in != shared {
					exported += exportAll(t, c.name, in)
				}
			}
			if exported += exportAll(t, "a shared case", shared); exported < tried {
				t.Errorf("%d cases gave only %d bundles", tried, exported)
			}
		})
	}
}

func hasGivenDecisions(events []event) bool {
	return slices.ContainsFunc(events, func(e event) bool {
		_, isGiven := e.(*givenDecision)
		return isGiven
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// exportAll replays each of a tenant's decisions from its bundle, and closes the tenant.
func exportAll(t *testing.T, name string, in *tenant.Tenant) (n int) {
	ctx, admin := t.Context(), tenant.Admin()
	for page := (&preceptv1.ListDecisionsResponse{}); n == 0 || page.GetNextPageToken() != ""; {
		var err error
		page, err = in.ListDecisions(ctx, admin, &preceptv1.ListDecisionsRequest{PageToken: page.GetNextPageToken()})
		check(t, err)
		if len(page.GetDecisions()) == 0 {
			break
		}
		for _, d := range page.GetDecisions() {
			online, err := in.ReplayDecision(ctx, admin, &preceptv1.ReplayDecisionRequest{DecisionId: d.GetDecisionId()})
			check(t, err)
			res, err := in.ExportDecision(ctx, admin, &preceptv1.ExportDecisionRequest{DecisionId: d.GetDecisionId()})
			check(t, err)
			b, err := evidence.Open(name, bytes.NewReader(res.GetBundle()), nil)
			check(t, err)
			offline, err := b.Replay(ctx)
			check(t, err)
			if !offline.GetSame() || !proto.Equal(offline, online) {
				t.Errorf("%s: decision %s replays offline as\n%v\nand on the server as\n%v", name, d.GetDecisionId(), offline, online)
			}
			n++
		}
	}
	check(t, in.Close())
	return n
}
