package load_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	paySchema = `
sources:
  erp: {feeds: ["*"]}
  risk: {rank: 5, feeds: [Vendor.blocked]}
records: {Memo: {text: string, tag: {type: string, optional: true}}}
nodes:
  Vendor: {blocked: {type: bool, optional: true}}
  List: {}
edges: {on: {from: Vendor, to: List}}
actions:
  pay: {effect: irreversible, args: {vendor: Vendor, memo: {type: Memo, optional: true}}}
`
	payPolicy = `{policy: pay, version: 1, permits: [pay], rules: [
  {id: listed, require: "size(args.vendor.on) > 0"}, {id: clear, require: "!args.vendor.?blocked.orValue(false)"}]}`
	exception = `{policy: friends, version: 1, amends: [pay], scope: 'args.vendor.id == "b"', rules: [{id: any, require: "true", overrides: [pay#listed]}]}`
	retired   = `{policy: friends, version: 2, valid_from: always, retired: true}`
	always    = `,"valid_from":"always","source":"erp"}` + "\n"
	covers    = `{"covers":["*"]` + always
	vendors   = `{"node":"Vendor/a"` + always + `{"node":"Vendor/b"` + always + `{"node":"List/ok"` + always
	listed    = `{"edge":"on","from":"a","to":"ok"` + always
	unlisted  = `{"edge":"on","from":"a","to":"ok","retract":true` + always
	riskCover = `{"covers":["*"],"valid_from":"always","source":"risk"}` + "\n"
	blocked   = `{"node":"Vendor/a","props":{"blocked":true}` + always
	cleared   = `{"node":"Vendor/a","props":{"blocked":false},"valid_from":"always","source":"risk"}` + "\n"
)

// files are a pack's texts by path. In a change, an empty text deletes its file.
type files map[string]string

func (f files) with(change files) files {
	next := maps.Clone(f)
	maps.Copy(next, change)
	maps.DeleteFunc(next, func(_, text string) bool { return text == "" })
	return next
}

func payPack() files {
	return files{
		"schema.yaml": paySchema, "policies/pay.yaml": payPolicy, "policies/friends.yaml": exception,
		"facts/a.jsonl": covers + vendors, "facts/list.jsonl": listed, "facts/risk.jsonl": riskCover,
	}
}

func folder(path string) *preceptv1.Folder {
	if path == "" {
		return nil
	}
	return &preceptv1.Folder{Name: path[strings.LastIndex(path, "/")+1:], Location: []byte(path)}
}

func loadFrom(t *testing.T, tt *Tenant, path string, pack files) error {
	req := &preceptv1.LoadPackRequest{Folder: folder(path)}
	for name, text := range pack {
		req.Files = append(req.Files, &preceptv1.File{Name: name, Text: text})
	}
	_, err := tt.LoadPack(t.Context(), tenant.Admin(), req)
	return err
}

func serveFrom(t *testing.T, tt *Tenant, path string, pack files) error {
	var offered []ingest.File
	for name, text := range pack {
		offered = append(offered, ingest.TextFile(name, text))
	}
	_, err := tt.OfferFolder(t.Context(), folder(path), offered)
	return err
}

func payVerdicts(tt *Tenant) (all string) {
	for _, vendor := range []string{"a", "b"} {
		all += tt.Ask(&preceptv1.ValidateActionRequest{Action: "pay", ArgsJson: `{"vendor":"` + vendor + `"}`, DryRun: true}).GetVerdict().String() + " "
	}
	return all
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want %q", err, want)
	}
}

func TestATenantWithOnePackDecidesAsThePackAlone(t *testing.T) {
	schemaWithout := func(text string) string { return strings.Replace(paySchema, text, "", 1) }
	dated := func(line, asOf string) string {
		return strings.Replace(line, `"source"`, `"as_of":"`+asOf+`","source"`, 1)
	}
	const second = "\n---\n{policy: pay, version: 2, valid_from: always, permits: [pay]}"
	for name, c := range map[string]struct {
		changes []files
		refusal string // of the last
	}{
		"a deleted exception":  {[]files{{"policies/friends.yaml": ""}}, "friends v1 is missing from the pack"},
		"a renamed policy":     {[]files{{"policies/friends.yaml": strings.Replace(exception, "friends", "pals", 1)}}, "friends v1 is missing"},
		"retired, then gone":   {[]files{{"policies/friends.yaml": retired}, {"policies/friends.yaml": ""}}, ""},
		"a deleted retirement": {[]files{{"policies/end.yaml": retired}, {"policies/end.yaml": ""}}, "friends v2 is missing from the pack, and still ends"},
		"a rollback": {[]files{
			{"policies/pay.yaml": payPolicy + second, "policies/friends.yaml": retired}, {"policies/pay.yaml": payPolicy},
		}, "pay v2 is missing"},
		"a superseded version": {[]files{{"policies/pay.yaml": strings.Replace(payPolicy, "version: 1", "version: 2, valid_from: 2026-01-01", 1)}}, ""},
		"not yet superseded":   {[]files{{"policies/pay.yaml": strings.Replace(payPolicy, "version: 1", "version: 2, valid_from: 2027-01-01", 1)}}, "pay v1 is missing"},

		"a deleted file, restored": {[]files{{"facts/list.jsonl": ""}, {"facts/list.jsonl": listed}}, ""},
		"a changed end":            {[]files{{"facts/list.jsonl": strings.Replace(listed, `"a"`, `"b"`, 1)}}, ""},
		"a later start":            {[]files{{"facts/list.jsonl": strings.Replace(listed, "always", "2027-01-01", 1)}}, ""},
		"a moved line":             {[]files{{"facts/list.jsonl": "", "facts/a.jsonl": covers + vendors + listed}}, ""},
		"a deleted node":           {[]files{{"facts/a.jsonl": covers + strings.Replace(vendors, "Vendor/b", "Vendor/c", 1)}, {"facts/a.jsonl": covers + vendors}}, ""},
		"a deleted cover":          {[]files{{"facts/a.jsonl": vendors}, {"facts/a.jsonl": covers + vendors}}, ""},
		"a deleted property":       {[]files{{"facts/z.jsonl": blocked}, {"facts/z.jsonl": ""}}, ""},
		"a deleted retraction":     {[]files{{"facts/z.jsonl": unlisted}, {"facts/z.jsonl": ""}}, ""},
		"an edit before a retraction": {[]files{
			{"facts/z.jsonl": unlisted}, {"facts/list.jsonl": listed + `{"node":"List/other"` + always},
		}, ""},
		"a deleted dated line": {[]files{{"facts/z.jsonl": dated(blocked, "2026-03-01")}, {"facts/z.jsonl": ""}}, ""},
		"an older date":        {[]files{{"facts/z.jsonl": dated(blocked, "2026-03-01")}, {"facts/z.jsonl": dated(blocked, "2026-02-01")}}, "give this one a later as_of"},

		"a dropped rank": {[]files{{"facts/z.jsonl": blocked + cleared}, {"schema.yaml": schemaWithout("rank: 5, ")}}, ""},
		"a dropped source": {[]files{
			{"facts/z.jsonl": blocked + cleared},
			{"schema.yaml": schemaWithout("  risk: {rank: 5, feeds: [Vendor.blocked]}\n"), "facts/z.jsonl": blocked, "facts/risk.jsonl": ""},
		}, ""},
		"a dropped feed in use": {[]files{{"schema.yaml": strings.Replace(paySchema, `["*"]`, "[Vendor, List]", 1)}}, "erp does not feed on"},
		"a dropped fresh_for": {[]files{
			{"schema.yaml": strings.Replace(paySchema, "rank: 5", "rank: 5, fresh_for: 1h", 1), "facts/z.jsonl": dated(cleared, "2026-05-30")},
			{"schema.yaml": paySchema},
		}, ""},
		"a dropped action":       {[]files{{"schema.yaml": strings.Replace(paySchema, "  pay:", "  send:", 1)}}, "the action pay is missing"},
		"a dropped edge in use":  {[]files{{"schema.yaml": schemaWithout("edges: {on: {from: Vendor, to: List}}")}}, "still in use"},
		"a dropped record field": {[]files{{"schema.yaml": schemaWithout(", tag: {type: string, optional: true}")}}, "Memo.tag is missing"},
	} {
		t.Run(name, func(t *testing.T) {
			tt, pack := New(t, now), payPack()
			expectError(t, loadFrom(t, tt, "/shop", pack), "")
			for i, change := range c.changes {
				tt.SetClock(now + "T0" + string(rune('1'+i)) + ":00:00Z")
				if i == len(c.changes)-1 && c.refusal != "" {
					expectError(t, loadFrom(t, tt, "/shop", pack.with(change)), c.refusal)
				} else {
					pack = pack.with(change)
					expectError(t, loadFrom(t, tt, "/shop", pack), "")
				}
				alone := New(t, now)
				expectError(t, loadFrom(t, alone, "/shop", pack), "")
				if got, want := payVerdicts(tt), payVerdicts(alone); got != want {
					t.Errorf("after change %d the tenant says %s, and the pack %s", i, got, want)
				}
			}
		})
	}
}

func TestAPackIsKnownAgainAndOthersAreLeftAlone(t *testing.T) {
	shop := payPack()
	less := shop.with(files{"policies/friends.yaml": ""})
	other := files{"schema.yaml": "actions: {look: {effect: read}}", "policies/p.yaml": "{policy: look, version: 1, permits: [look]}"}
	patch := files{"schema.yaml": paySchema, "policies/p.yaml": retired}
	more := shop.with(files{"policies/more.yaml": "{policy: more, version: 1, permits: [pay]}"})
	type step struct {
		load          func(*testing.T, *Tenant, string, files) error
		path, refusal string
		pack          files
	}
	for name, steps := range map[string][]step{
		"served again":            {{serveFrom, "/a/shop", "friends v1", less}},
		"in another checkout":     {{loadFrom, "/b/shop", "friends v1", less}},
		"renamed":                 {{loadFrom, "/a/store", "", shop}, {loadFrom, "/a/store", "friends v1", less}},
		"with no folder":          {{loadFrom, "", "friends v1", less}},
		"a copy with other facts": {{loadFrom, "/a/us", "has lost facts", shop.with(files{"facts/list.jsonl": ""})}},
		"a copy with less schema": {{loadFrom, "/a/us", "lost source risk rank", shop.with(files{"schema.yaml": strings.Replace(paySchema, "rank: 5, ", "", 1)})}},
		"renamed, then edited":    {{loadFrom, "/a/store", "", shop}, {loadFrom, "/a/store", "", shop.with(files{"facts/list.jsonl": ""})}},
		"rewritten in place":      {{loadFrom, "/a/shop", "pay v1", other}},
		"named apart":             {{loadFrom, "/b/shop", "", less.with(files{"schema.yaml": "pack: mine" + paySchema})}},
		"another of its name":     {{loadFrom, "/b/shop", "", other}, {serveFrom, "/a/shop", "", shop}, {loadFrom, "/b/shop", "", other}},
		"patched by another":      {{serveFrom, "/a/patch", "", patch}, {serveFrom, "/a/shop", "", shop}, {loadFrom, "/a/shop", "", less}},
		"updated from elsewhere":  {{loadFrom, "/ci/shop", "", more}, {serveFrom, "/a/shop", "", shop}, {loadFrom, "/a/shop", "more v1", shop}},
		"updated and undone":      {{loadFrom, "/a/shop", "", more}, {serveFrom, "/a/shop", "more v1", shop}},
	} {
		t.Run(name, func(t *testing.T) {
			tt := New(t, now)
			expectError(t, serveFrom(t, tt, "/a/shop", shop), "")
			for _, s := range steps {
				expectError(t, s.load(t, tt, s.path, s.pack), s.refusal)
			}
		})
	}
}

func TestADeletedLineHidesNothingThatAnotherLoadSaid(t *testing.T) {
	tt, pack := New(t, now), payPack()
	expectError(t, loadFrom(t, tt, "/shop", pack), "")
	tt.Facts(blocked)
	expectError(t, loadFrom(t, tt, "/shop", pack.with(files{"facts/z.jsonl": strings.Replace(blocked, "true", "false", 1)})), "")
	expectError(t, loadFrom(t, tt, "/shop", pack), "which replaced one of facts.jsonl")
	tt.SetClock("2026-06-02")
	tt.Facts(blocked)
	expectError(t, loadFrom(t, tt, "/shop", pack.with(files{"facts/z.jsonl": blocked})), "")

	tt.SetClock("2026-06-03")
	tt.Facts(listed)
	expectError(t, loadFrom(t, tt, "/shop", pack.with(files{"facts/z.jsonl": strings.Replace(blocked, "true", "false", 1), "facts/list.jsonl": ""})), "")
	tt.Expect(&preceptv1.ValidateActionRequest{Action: "pay", ArgsJson: `{"vendor":"a"}`}, Allow)
}

func TestACopyOfOnlyTheRulesLeavesTheFacts(t *testing.T) {
	tt, rules := New(t, now), payPack().with(files{"facts/a.jsonl": "", "facts/list.jsonl": "", "facts/risk.jsonl": ""})
	expectError(t, loadFrom(t, tt, "/shop", payPack()), "")
	for range 2 {
		expectError(t, loadFrom(t, tt, "/next", rules), "")
	}
	tt.Expect(&preceptv1.ValidateActionRequest{Action: "pay", ArgsJson: `{"vendor":"a"}`}, Allow)
}

func TestADeletedMapIsGone(t *testing.T) {
	tt := New(t, now)
	pack := payPack().with(files{"maps/m.yaml": "{map: vendors, source: erp, columns: {id: id}, facts: [{node: {Vendor: row.id}}]}"})
	expectError(t, loadFrom(t, tt, "/shop", pack), "")
	expectError(t, loadFrom(t, tt, "/shop", payPack()), "")
	_, err := tt.LoadFacts(t.Context(), tenant.Admin(), &preceptv1.LoadFactsRequest{
		File: &preceptv1.File{Name: "v.csv", Text: "id\nc\n"}, Mapping: &preceptv1.Mapping{Name: "vendors"},
	})
	expectError(t, err, "vendors")
}
