package live

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/databases"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const registerSchema = `
pack: register
sources:
  erp: {rank: 10, feeds: ["*"], lag: 0s, fresh_for: ever}
nodes:
  Party: {kind: {type: string, indexed: true}, cash: int, limit: {type: int, optional: true}}
edges:
  boss: {from: Party, to: Party, one: true, optional: true, inverse: team}
  owns: {from: Party, to: Party, inverse: owners, props: {share: {type: decimal, optional: true}}}
actions:
  spend: {effect: irreversible, args: {p: Party, q: Party}, changes: [{node: args.p, subtract: {cash: 2}}]}
  move: {effect: irreversible, args: {p: Party, q: Party}, changes: [{node: args.p, set: {boss: args.q}}]}
  mark: {effect: irreversible, args: {p: Party, q: Party}, changes: [{node: args.p, set: {kind: '"a"'}}]}
  hire: {effect: irreversible, args: {p: Party, q: Party}, changes: [{create: Party, set: {kind: '"b"', cash: 1, boss: args.p}}]}
`

var registerMaps = map[string]string{
	"maps/parties.yaml": `
map: parties
source: erp
columns: {id: {type: int}, kind: , cash: {type: int}, lim: {type: int, optional: true}, boss: {type: int, optional: true}}
facts:
  - {node: {Party: row.id}, props: {kind: row.kind, cash: row.cash, limit: row.lim}}
  - {edge: boss, when: has(row.boss), from: {Party: row.id}, to: {Party: row.boss}}`,
	"maps/holdings.yaml": `
map: holdings
source: erp
columns: {holder: {type: int}, held: {type: int}, share: {type: decimal, optional: true}}
facts: [{edge: owns, from: {Party: row.holder}, to: {Party: row.held}, props: {share: row.share}}]`,
}

const registerReads = `
  timeout: 1m
  read:
    Party: {query: "select * from parties where id = $1", map: parties}
    Party.kind: {query: "select * from parties where kind = $1", map: parties}
    Party.team: {query: "select * from parties where boss = $1", map: parties}
    Party.owns: {query: "select * from holdings where holder = $1", map: holdings}
    Party.owners: {query: "select * from holdings where held = $1", map: holdings}
`

// parties is how many ids there are. Some have no row, so edges may lead nowhere.
const parties = 5

// A dice makes random rules and rows.
type dice struct{ *rand.Rand }

func (d dice) pick(texts ...string) string { return texts[d.IntN(len(texts))] }

func (d dice) node(names []string) string {
	n := d.pick(names...)
	return d.pick(n, n, n, n+".boss", fmt.Sprintf(`lookup("Party", "%d").value()`, d.IntN(parties)))
}

func (d dice) list(names []string) string {
	n := d.node(names)
	return d.pick(n+".team", n+".owns", n+".owners", n+`.known("team")`, n+`.reachable("`+d.pick("boss", "team", "owns", "owners")+`")`,
		`find("Party", "kind", `+n+`.kind)`, `find("Party", "kind", "a")`)
}

func (d dice) condition(names []string, depth int) string {
	n, x, number := d.node(names), fmt.Sprint("x", depth), d.IntN(5)
	if depth > 0 && d.IntN(3) > 0 {
		inner := d.condition(append(slices.Clip(names), x, x), depth-1)
		return d.pick("", "!") + d.pick(
			fmt.Sprintf("(%s %s %s)", d.condition(names, depth-1), d.pick("&&", "||"), d.condition(names, depth-1)),
			fmt.Sprintf("%s.%s(%s, %s)", d.list(names), d.pick("all", "exists"), x, inner))
	}
	return d.pick("", "!") + "(" + d.pick(
		fmt.Sprintf("%s.cash > %d", n, number), n+`.kind == "a"`, "has("+n+"."+d.pick("boss", "limit", "team", "owns")+")",
		fmt.Sprintf("%s.?limit.orValue(0) > %d", n, number), n+`.fact("cash").source == "erp"`,
		fmt.Sprintf(`lookup("Party", "%d").hasValue()`, number),
		fmt.Sprintf("%s.size() > %d", d.list(names), number/2), fmt.Sprintf("%s.sum(y, y.cash) > %d", d.list(names), number),
		n+" in "+d.list(names), fmt.Sprintf(`%s.reaches("%s", args.q)`, n, d.pick("boss", "owners")),
		fmt.Sprintf(`%s.edges("%s").exists(e, e.?share.orValue(decimal(0)) > 25)`, n, d.pick("owns", "owners")),
		n+`.controlledBy(y, y.kind == "a", {shares: "owners", at_least: 50, pooled: true})`,
		n+`.ownedBy(y, y.cash > 1, {shares: "owners", at_least: 25})`,
	) + ")"
}

// rows returns the statements that fill the tables, and the same rows as a full snapshot.
func (d dice) rows() (sql string, facts []string) {
	sql = "delete from parties; delete from holdings"
	fact := func(format string, args ...any) {
		facts = append(facts, fmt.Sprintf(`{"source":"erp",`+format+"}", args...))
	}
	for id := range parties {
		if d.IntN(10) == 0 {
			continue
		}
		kind, cash, limit, boss := d.pick("a", "b"), d.IntN(5), d.pick("null", "1", "3"), d.pick("null", fmt.Sprint(d.IntN(parties)))
		sql += fmt.Sprintf("; insert into parties values (%d, '%s', %d, %s, %s)", id, kind, cash, limit, boss)
		fact(`"node":"Party/%d","props":{"kind":%q,"cash":%d,"limit":%s}`, id, kind, cash, limit)
		if boss != "null" {
			fact(`"edge":"boss","from":"Party/%d","to":"Party/%s"`, id, boss)
		}
		for _, held := range d.Perm(parties)[:d.IntN(3)] {
			share := d.pick("null", "20", "30", "50")
			sql += fmt.Sprintf("; insert into holdings values (%d, %d, %s)", id, held, share)
			fact(`"edge":"owns","from":"Party/%d","to":"Party/%d","props":{"share":%s}`, id, held, share)
		}
	}
	fact(`"covers":["*"]`)
	return sql, facts
}

func TestReadingLiveGivesTheVerdictOfAFullSnapshot(t *testing.T) {
	const rules = 25
	seeds := 2
	if tenanttest.FullRun() {
		seeds = 20
	}
	db := databases.Postgres(t)
	db.Exec("create table parties (id int, kind text, cash int, lim int, boss int); create table holdings (holder int, held int, share numeric)")
	seen := map[preceptv1.Verdict]int{}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(uint64(seed), 0))}
			files := map[string]string{"schema.yaml": registerSchema, "policies/p.yaml": "{policy: open, version: 1, permits: [spend, move, mark, hire]}"}
			for name, text := range registerMaps {
				files[name] = text
			}
			conditions := make([]string, rules)
			for i := range conditions {
				conditions[i] = d.condition([]string{"args.p", "args.q"}, 2)
				files["schema.yaml"] += fmt.Sprintf("  c%d: {effect: read, args: {p: Party, q: Party}}\n", i)
				files["policies/p.yaml"] += fmt.Sprintf("\n---\n{policy: c%d, version: 1, permits: [c%[1]d], rules: [{id: r, require: '%s'}]}", i, conditions[i])
			}
			live := &shop{t: t, Tenant: open(t, tenanttest.NewStore(t), "erp:\n  postgres: "+db.URL+registerReads)}
			loaded := &shop{t: t, Tenant: open(t, tenanttest.NewStore(t), "")}
			for _, s := range []*shop{live, loaded} {
				_, err := s.TryPack(files)
				s.must(err)
				_, err = s.StartSources(t.Context())
				s.must(err)
			}
			_, outdated := d.rows()
			live.Facts(outdated...)
			sql, facts := d.rows()
			db.Exec(sql)
			loaded.Facts(facts...)

			both := func(name, rule string) *preceptv1.ValidateActionResponse {
				req := &preceptv1.ValidateActionRequest{Action: name, ArgsJson: fmt.Sprintf(`{"p":"%d","q":"%d"}`, d.IntN(parties), d.IntN(parties))}
				got, want := live.Ask(req), loaded.Ask(req)
				needsFacts := func(res *preceptv1.ValidateActionResponse) bool {
					return slices.ContainsFunc(res.GetReasons(), (*preceptv1.Reason).GetNeedsFacts)
				}
				if got.GetVerdict() != want.GetVerdict() || needsFacts(got) != needsFacts(want) {
					t.Errorf("%s with %s\nlive:   %v %v\nloaded: %v %v\n%s", rule, req.GetArgsJson(),
						got.GetVerdict(), got.GetReasons(), want.GetVerdict(), want.GetReasons(), strings.Join(facts, "\n"))
				}
				seen[want.GetVerdict()]++
				return got
			}
			for range 3 { // with more pending changes each time
				for i, condition := range conditions {
					res := both(fmt.Sprint("c", i), condition)
					if i%10 == 0 {
						live.exports(res)
					}
				}
				for range 2 {
					name := d.pick("spend", "move", "mark", "hire")
					both(name, name)
				}
			}
		})
	}
	t.Log(seen)
}
