package seed_test

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"
	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/options"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/seed"
)

func TestPacksPassTheLint(t *testing.T) {
	for _, name := range seed.Names() {
		pack, s := parsed(t, name)
		if warnings := options.Lint(s, pack.Policies, value.InstantOf(tenanttest.Time(t, "2026-06-01").AsTime())); len(warnings) > 0 {
			t.Errorf("%s: %q", name, warnings)
		}
	}
}

func parsed(t *testing.T, name string) (*ingest.Pack, *schema.Schema) {
	pack, err := ingest.ParsePack(filesOf(t, name))
	if err != nil {
		t.Fatal(err)
	}
	s, err := schema.New(pack.Schema)
	if err != nil {
		t.Fatal(err)
	}
	return pack, s
}

func TestTauOrdersThatCanBeCancelled(t *testing.T) {
	file := filepath.Join(tauFolder(t), "retail", "facts.jsonl")
	tt, _ := load(t, "retail", "2026-06-01")
	if _, err := tt.LoadFile(t.Context(), ingest.File{Name: "facts.jsonl", Open: func() (io.ReadCloser, error) { return os.Open(file) }}, nil); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	orders := map[string][]string{}
	for line := range strings.Lines(string(text)) {
		var fact struct {
			Node string `json:"node"`
			Edge string `json:"edge"`
			From string `json:"from"`
			To   string `json:"to"`
		}
		if json.Unmarshal([]byte(line), &fact) == nil && fact.Edge == "placed_by" {
			orders[fact.To] = append(orders[fact.To], value.Ref(fact.From).ID())
		} else if value.Ref(fact.Node).Type() == "User" {
			orders[fact.Node] = append([]string{}, orders[fact.Node]...)
		}
	}
	cancellable := 0
	for user, own := range orders {
		res, err := tt.ListOptions(t.Context(), tenant.Admin(), &preceptv1.ListOptionsRequest{Principal: user, Action: "cancel_pending_order"})
		if err != nil {
			t.Fatal(err)
		}
		var open, allowed []string
		for _, o := range res.GetOptions() {
			if o.GetOutlook() == preceptv1.Outlook_OUTLOOK_OPEN {
				open = append(open, o.GetArgs().GetFields()["order_id"].GetStringValue())
			} else if o.GetOutlook() != preceptv1.Outlook_OUTLOOK_CLOSED && len(own) > 0 {
				t.Errorf("%s: %s", user, o.GetText())
			}
		}
		for _, order := range slices.Sorted(slices.Values(own)) {
			args := `{"order_id":"` + order + `","reason":"no longer needed"}`
			d, err := tt.ValidateAction(t.Context(), tenant.Admin(), &preceptv1.ValidateActionRequest{
				Action: "cancel_pending_order", ArgsJson: args, Principal: user, DryRun: true, OmitTrace: true,
			})
			if err != nil {
				t.Fatal(err)
			} else if d.GetVerdict() == tenanttest.Allow {
				allowed = append(allowed, order)
			}
		}
		cancellable += len(allowed)
		if !slices.Equal(open, allowed) {
			t.Errorf("%s: the options say %v, and decisions %v", user, open, allowed)
		}
	}
	t.Logf("%d customers, %d orders that can be cancelled", len(orders), cancellable)
	if cancellable < 100 {
		t.Error("too few orders can be cancelled to show anything")
	}
}

// Each case's request is asked for with only its nodes, on the pack's own facts.
func TestNineInTenOptionsAreKnown(t *testing.T) {
	all, unknown := 0, 0
	for _, name := range seed.Names() {
		_, s := parsed(t, name)
		tt, _ := load(t, name, "2020-01-01")
		outlooks := map[preceptv1.Outlook]int{}
		for _, c := range requestsOfCases(t, name) {
			action := s.Actions[c.Action]
			if action == nil || c.Action == "sandbox.start" || c.Action == "net.connect" { // precept run asks these, and no model chooses them
				continue
			}
			maps.DeleteFunc(c.Args, func(arg string, _ any) bool {
				return action.Args.Field(arg) == nil || len(action.Args.Field(arg).Type.NodeTypes()) == 0
			})
			args, err := json.Marshal(c.Args, json.StringifyNumbers(true)) // an id is a text
			if err != nil {
				t.Fatal(err)
			}
			tt.SetClock(cmp.Or(c.At, "2020-01-01"))
			res, err := tt.ListOptions(t.Context(), tenant.Admin(), &preceptv1.ListOptionsRequest{Principal: c.Principal, Action: c.Action, ArgsJson: string(args)})
			if code := tenant.Code(err); code != codes.OK && code != codes.NotFound && code != codes.InvalidArgument { // as some cases mean to be
				t.Fatal(err)
			}
			for _, o := range res.GetOptions() {
				outlooks[o.GetOutlook()]++
				all++
			}
		}
		unknown += outlooks[preceptv1.Outlook_OUTLOOK_DEPENDS]
		t.Log(name, outlooks)
	}
	if all < 500 || unknown*10 > all {
		t.Errorf("%d of %d options are DEPENDS", unknown, all)
	}
}

type caseRequest struct {
	Action, Principal, At string
	Args                  map[string]any
}

// requestsOfCases returns the request of each of a pack's cases, in order of time.
func requestsOfCases(t *testing.T, pack string) (all []caseRequest) {
	files, err := fs.Glob(seed.Pack(pack), "cases/*.yaml")
	for _, file := range files {
		var cases []caseRequest
		text, readErr := fs.ReadFile(seed.Pack(pack), file)
		err = errors.Join(err, readErr, yaml.Unmarshal(text, &cases))
		all = append(all, cases...)
	}
	if err != nil {
		t.Fatal(err)
	}
	slices.SortStableFunc(all, func(a, b caseRequest) int { return strings.Compare(a.At, b.At) })
	return all
}
