package load_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/load"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	clubSchema = `
sources: {erp: {feeds: ["*"], fresh_for: ever}, desk: {feeds: [Member.level]}}
nodes:
  Member: {level: int, name: {type: string, personal: true}, note: {type: string, optional: true}}
  Team:
edges:
  plays: {from: Member, to: Team, inverse: players}
actions:
  enter: {effect: read, args: {member: Member}}
`
	clubPolicy = "{policy: club, version: 1, permits: [enter]}"
	clubMap    = `
map: members
source: erp
columns: {id: , level: {type: int}, name: {personal: true}, team: , since: {type: date, missing: blank}}
facts:
  - {node: {Member: row.id}, valid_from: row.since, props: {level: row.level, name: row.name}}
  - {edge: plays, from: {Member: row.id}, to: {Team: row.team}, valid_from: row.since}
snapshot: [Member, plays]
`
)

func clubPack(mapText string) map[string]string {
	return map[string]string{"schema.yaml": clubSchema, "policies/p.yaml": clubPolicy, "maps/members.yaml": mapText}
}

func club(t *testing.T) *Tenant {
	tt := New(t, "2026-05-01")
	if _, err := tt.TryPack(clubPack(clubMap)); err != nil {
		t.Fatal(err)
	}
	return tt
}

type member struct {
	level      int
	name, team string
}

func roster(members map[int]member) string {
	rows := []string{"id,level,name,team"}
	for _, id := range slices.Sorted(maps.Keys(members)) {
		rows = append(rows, fmt.Sprintf("%d,%d,%s,%s", id, members[id].level, members[id].name, members[id].team))
	}
	return strings.Join(rows, "\n")
}

func members(n int) map[int]member {
	all := map[int]member{}
	for id := range n {
		all[id] = member{1, "Ann", "red"}
	}
	return all
}

// tryFile loads a file, through a map unless that is "", with flags as on the command line.
func tryFile(t *testing.T, tt *Tenant, mapName, text string, flags ...string) (*preceptv1.Load, error) {
	has := func(flag string) bool { return slices.Contains(flags, flag) }
	req := &preceptv1.LoadFactsRequest{
		File: &preceptv1.File{Name: "file", Text: text}, DryRun: has("--dry-run"), ConfirmSnapshot: has("--yes"), AcceptNewKey: has("--accept-new-key"),
	}
	if mapName != "" {
		req.Mapping = &preceptv1.Mapping{Name: mapName, Snapshot: has("--snapshot")}
	}
	if i := slices.Index(flags, "--as-of"); i >= 0 {
		req.AsOf = Time(t, flags[i+1])
	}
	res, err := tt.LoadFacts(t.Context(), tenant.Admin(), req)
	return res.GetLoad(), err
}

func file(t *testing.T, tt *Tenant, mapName, text string, flags ...string) *preceptv1.Load {
	t.Helper()
	report, err := tryFile(t, tt, mapName, text, flags...)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// counts has how many are added, changed, ended and unchanged, by name.
type counts map[string][4]uint64

func countsOf(report *preceptv1.Load) counts {
	all := counts{}
	for _, c := range report.GetChanges() {
		all[c.GetName()] = [4]uint64{c.GetAdded(), c.GetChanged(), c.GetEnded(), c.GetUnchanged()}
	}
	return all
}

// difference is what a dry run should count, worked out from the two rosters alone.
func difference(was, is map[int]member, snapshot bool) counts {
	const added, changed, ended, unchanged = 0, 1, 2, 3
	all := counts{}
	count := func(name string, effect int) {
		c := all[name]
		if effect != ended || snapshot {
			c[effect]++
		}
		all[name] = c
	}
	effect := map[bool]int{true: unchanged, false: changed}
	for id, a := range was {
		b, listed := is[id]
		if !listed || a.team != b.team {
			count("plays", ended)
		}
		if !listed {
			count("Member", ended)
			continue
		}
		count("Member", effect[a.level == b.level && a.name == b.name])
		count("Member.level", effect[a.level == b.level])
		count("Member.name", effect[a.name == b.name])
		count("plays", map[bool]int{true: unchanged, false: added}[a.team == b.team])
	}
	for id := range is {
		if _, known := was[id]; !known {
			count("Member", added)
			count("plays", added)
		}
	}
	return all
}

func TestADryRunCountsWhatWouldChangeAndLeavesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() map[int]member {
		all := map[int]member{}
		for range 1200 { // so that a load has several chunks
			all[random.IntN(900)] = member{random.IntN(2), []string{"Ann", "Bob"}[random.IntN(2)], []string{"red", "blue"}[random.IntN(2)]}
		}
		return all
	}
	tt, was, is := club(t), draw(), draw()
	file(t, tt, "members", roster(was))
	tt.SetClock(now)
	before := keys(t, tt.Store, store.Range{})
	for _, flag := range []string{"", "--snapshot"} {
		report := file(t, tt, "members", roster(is), "--dry-run", flag)
		if got, want := countsOf(report), difference(was, is, flag != ""); !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", flag, got, want)
		}
		if text := report.String(); strings.Contains(text, "Ann") || !strings.Contains(text, ".name changes") || strings.Contains(text, "--yes") != (flag != "") {
			t.Errorf("%s: the report is %s", flag, text)
		}
	}
	file(t, tt, "ofac-alt", "1,2,aka,Ann,-0-", "--dry-run")
	if after := keys(t, tt.Store, store.Range{}); !slices.Equal(before, after) {
		t.Errorf("the store went from %d records to %d", len(before), len(after))
	}
	if got, want := countsOf(file(t, tt, "members", roster(is), "--snapshot", "--yes")), difference(was, is, true); !maps.Equal(got, want) {
		t.Errorf("the load counted %v, want %v", got, want)
	}
	all := [4]uint64{3: uint64(len(is))}
	if got := countsOf(file(t, tt, "members", roster(is), "--snapshot", "--dry-run")); !maps.Equal(got, counts{"Member": all, "plays": all}) {
		t.Errorf("after the load, a dry run counts %v", got)
	}
}

func TestADryRunSeesThePastAndTheFuture(t *testing.T) {
	tt := club(t)
	line := func(id, more string) string { return `{"node":"Member/` + id + `","source":"erp",` + more + "}\n" }
	level := func(n int, from string) string {
		return line("1", fmt.Sprintf(`"props":{"level":%d},"valid_from":%q`, n, from))
	}
	tt.Facts(level(1, "2026-01-01"), level(2, "2026-02-01"), level(1, "2026-03-01"),
		`{"edge":"plays","from":"Member/1","to":"Team/red","valid_from":"2027-01-01","source":"erp"}`)
	tt.SetClock(now)
	for text, want := range map[string]string{
		level(1, "2026-03-01"):                                                  "Member [0 0 0 1] []",
		level(1, "2026-01-01"):                                                  "Member [0 1 0 0] [];Member.level [0 1 0 0] [Member/1.level at 2026-02-01: 2 → 1]",
		level(3, "2027-01-01"):                                                  "Member [0 1 0 0] [];Member.level [0 1 0 0] [Member/1.level at 2027-01-01: 1 → 3]",
		line("1", `"valid_to":"2027-01-01"`):                                    "Member [0 1 0 0] [Member/1 ends at 2027-01-01]",
		line("1", `"valid_from":"2025-01-01"`):                                  "Member [0 1 0 0] [Member/1 exists at 2025-01-01 too]",
		line("1", `"retract":true`):                                             "Member [0 0 1 0] [Member/1 ends]",
		line("2", `"valid_from":"2027-01-01"`):                                  "Member [1 0 0 0] []",
		`{"covers":["players"],"of":"Team/red","snapshot":true,"source":"erp"}`: "plays [0 0 1 0] [Member/1 plays Team/red ends]",
	} {
		report := file(t, tt, "", text, "--dry-run")
		var got []string
		for _, c := range report.GetChanges() {
			got = append(got, fmt.Sprint(c.GetName(), " ", countsOf(report)[c.GetName()], " ", c.GetExamples()))
		}
		if got := strings.ReplaceAll(strings.Join(got, ";"), "T00:00:00Z", ""); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestASnapshotEndsJustWhatItNoLongerLists(t *testing.T) {
	tt := club(t)
	file(t, tt, "members", roster(members(20)), "--as-of", "2026-04-01")
	tt.Facts(`{"node":"Member/0","props":{"note":"kept"},"source":"erp"}`, `{"node":"Member/new","props":{"level":1},"source":"erp"}`)
	tt.SetClock(now)
	file(t, tt, "members", roster(members(19)), "--snapshot", "--as-of", "2026-04-15")
	file(t, tt, "members", roster(members(21)), "--as-of", "2026-04-10") // an older export, arriving late
	enter := func(id, at string) *preceptv1.ValidateActionRequest {
		return &preceptv1.ValidateActionRequest{Action: "enter", ArgsJson: `{"member":"` + id + `"}`, DryRun: true, At: Time(t, at)}
	}
	tt.Expect(enter("18", now), Allow)
	tt.Expect(enter("19", "2026-04-14"), Allow)
	tt.Expect(enter("19", "2026-04-15"), Deny, "UNKNOWN_ENTITY")
	tt.Expect(enter("20", now), Deny, "UNKNOWN_ENTITY")
	tt.Expect(enter("new", now), Allow)
	expectFields(t, tt, "Member/0", "note=kept")
	expectFields(t, tt, "Member/1", "note=?") // the map does not write it, so its snapshot does not cover it
}

func TestASnapshotThatEndsMuchMustBeConfirmed(t *testing.T) {
	moved := members(20)
	for id := range 3 {
		moved[id] = member{1, "Ann", "blue"}
	}
	const ahead = "id,level,name,team,since\nx,1,Ann,red,2027-01-01\ny,1,Ann,red,2027-01-01\nz,1,Ann,red,2027-01-01"
	for _, c := range []struct{ name, more, text, asOf, want string }{
		{name: "a tenth", text: roster(members(18)), asOf: now},
		{name: "more", text: roster(members(17)), asOf: now, want: "3 of 20 Member, 3 of 20 plays"},
		{name: "only a header", text: roster(nil), asOf: now, want: "20 of 20 Member"},
		{name: "only edges", text: roster(moved), asOf: now, want: "end 3 of 20 plays"},
		{name: "dated ahead", text: roster(members(1)), asOf: now + "T00:04:00Z", want: "19 of 20 Member"},
		{name: "what has yet to begin", more: ahead, text: roster(members(20)), asOf: now, want: "3 of 23 Member, 3 of 23 plays"},
	} {
		tt := club(t)
		file(t, tt, "members", roster(members(20)))
		if c.more != "" {
			file(t, tt, "members", c.more)
		}
		tt.SetClock(now)
		before := keys(t, tt.Store, store.Range{})
		_, err := tryFile(t, tt, "members", c.text, "--snapshot", "--as-of", c.asOf)
		if refused := errors.Is(err, load.ErrUnconfirmedSnapshot); refused != (c.want != "") || err != nil && (!refused || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		} else if refused && !slices.Equal(before, keys(t, tt.Store, store.Range{})) {
			t.Errorf("%s: the refused load left records", c.name)
		}
		file(t, tt, "members", c.text, "--snapshot", "--as-of", c.asOf, "--yes")
	}
}
