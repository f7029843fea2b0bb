package changes

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

var readings = flag.Int("readings", 0, "how many sets of pending changes to try random rules on, in place of the usual few")

// The engine reads an account in doubt as ranges, and by a search. This test also loads each thing that
// the account may be as a plain account of its own. A rule's verdict must be the strictest of theirs.
func TestARandomRuleGetsTheStrictestVerdictOfAllReadings(t *testing.T) {
	seeds := 4
	if *readings > 0 {
		seeds = *readings
	} else if tenanttest.FullRun() {
		seeds = 30
	}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			b, random := newBank(t), rand.New(rand.NewPCG(seed, 0))
			all := b.makeDoubts(random)
			for i, r := range all {
				b.says("core", r.lines(fmt.Sprint("r", i))...)
			}
			for range 15 {
				condition := ruleWriter{random}.write("BOOL", 2+random.IntN(3))
				b.rules(fmt.Sprintf("{id: r, require: '%s'}", condition))
				if want := b.strictestVerdict(len(all)); b.expect(request("check", ""), want).GetVerdict() != want {
					t.Errorf("that was for %s, over %+v", condition, all)
				}
			}
		})
	}
}

// A reading is one thing that the account may be.
type reading struct {
	balance, first, coach, refunded int
	status, owner                   string
	entries                         []int
}

// lines returns the facts of an account that is plainly so.
func (r reading) lines(id string) []string {
	refunded := ""
	if r.refunded > 0 {
		refunded = fmt.Sprintf(`,"refunded":"%d.00 EUR"`, r.refunded)
	}
	lines := []string{
		fmt.Sprintf(`"node":"Account/%s","props":{"balance":%d,"status":%q,"seats":{"first":%d,"coach":%d}%s}`,
			id, r.balance, r.status, r.first, r.coach, refunded),
		fmt.Sprintf(`"edge":"owner","from":"Account/%s","to":"Person/%s"`, id, r.owner),
	}
	for i, amount := range r.entries {
		lines = append(lines, fmt.Sprintf(`"node":"Entry/%s-%d","props":{"amount":%d,"tag":"agent"}`, id, i, amount),
			fmt.Sprintf(`"edge":"entry_of","from":"Entry/%s-%d","to":"Account/%s"`, id, i, id))
	}
	return lines
}

// makeDoubts allows a few actions, and reports some of them done. It returns a reading for each subset of the others.
func (b *bank) makeDoubts(random *rand.Rand) []reading {
	all := []reading{{balance: 100, first: 1, coach: 9, status: "open", owner: "ann"}}
	for range 5 {
		action, args, apply := randomChange(random)
		id, without := b.allowed(action, args), slices.Clone(all)
		for i := range all {
			apply(&all[i])
		}
		if action != "mark" && action != "give" && random.IntN(4) == 0 { // a set that is pending could still overtake one that is done
			b.report(id, succeeded, "")
		} else {
			all = append(all, without...)
		}
	}
	return all
}

func randomChange(random *rand.Rand) (action, args string, apply func(*reading)) {
	n := []int{-100, -30, -1, 1, 10, 30}[random.IntN(6)]
	switch random.IntN(10) {
	case 0, 1, 2:
		return "deposit", fmt.Sprint(`"n":`, n), func(r *reading) { r.balance += n }
	case 3, 4:
		return "post", fmt.Sprint(`"n":`, n), func(r *reading) { r.entries = append(slices.Clip(r.entries), n) }
	case 5:
		return "seat", fmt.Sprint(`"cabin":"first","n":`, n), func(r *reading) { r.first -= n }
	case 6:
		return "seat", fmt.Sprint(`"cabin":"coach","n":`, n), func(r *reading) { r.coach -= n }
	case 7:
		return "refund", `"amount":"30.00 EUR"`, func(r *reading) { r.refunded += 30 }
	case 8:
		return "give", `"to":"bob"`, func(r *reading) { r.owner = "bob" }
	}
	status := []string{"frozen", "closed"}[random.IntN(2)]
	return "mark", `"status":"` + status + `"`, func(r *reading) { r.status = status }
}

// strictestVerdict returns the strictest verdict of "check" on the plain accounts.
func (b *bank) strictestVerdict(accounts int) preceptv1.Verdict {
	b.t.Helper()
	strictest := allow
	for i := 0; i < accounts && strictest != deny; i++ {
		req := &preceptv1.ValidateActionRequest{Action: "check", ArgsJson: fmt.Sprintf(`{"account":"r%d"}`, i)}
		res, err := b.ValidateAction(b.t.Context(), tenant.Admin(), req)
		b.must(err)
		if res.GetVerdict() != allow {
			strictest = res.GetVerdict()
		}
	}
	return strictest
}

// ruleLeaves and ruleForms are a grammar. Each word in capitals stands for an expression of that type.
var ruleLeaves = map[string][]string{
	"BOOL": {"has(a.refunded)", "has(a.entries)", "has(a.balance)", `a.status == "open"`, `a.reaches("owner", lookup("Person", "bob").value())`},
	"INT": {
		"a.balance", "a.balance", "a.balance", "a.seats.first", `a.seats["coach"]`, "a.entries.size()", "a.entries.sum(e, e.amount)",
		`a.reachable("entries").size()`, `a.edges("entries").size()`, "-1", "0", "1", "2", "30", "70", "100", "110",
	},
	"TEXT": {"a.status", "a.owner.id", `a.edges("owner")[0].to.id`, `a.?owner.id.orValue("")`},
	"LIST": {"a.entries.map(e, e.amount)", `a.known("entries").map(e, e.amount)`, "[0, 70, 100]"},
	"MAP":  {"a.seats", `{"first": 1, "coach": 9}`},
}

var ruleForms = map[string][]string{
	"BOOL": {
		"INT < INT", "INT <= INT", "INT > INT", "INT >= INT", "INT == INT", "INT != INT", "INT != INT", "!(BOOL)", "BOOL && BOOL", "BOOL || BOOL",
		"BOOL == BOOL", "BOOL ? BOOL : BOOL", "INT in LIST", `TEXT in ["open", "closed"].map(s, s) + ["ann"]`, `TEXT.endsWith("n")`, "TEXT < TEXT",
		"LIST.all(x, x <= INT)", "LIST.all(x, x != INT || BOOL)", "LIST.exists(x, x > INT)", "LIST.exists_one(x, x < INT)", "MAP == MAP",
		"MAP.all(k, v, v >= INT)", `"first" in MAP`, "sets.contains(LIST, [INT])", "optional.of(INT) == a.?balance",
	},
	"INT": {
		"INT + INT", "INT - INT", "INT * INT", "-(INT)", "INT % 7", "INT / 10", "math.abs(INT)", "math.least(INT, INT)", "math.greatest(INT, INT)",
		"math.greatest(LIST + [0])", "BOOL ? INT : INT", "BOOL ? INT : INT", "LIST.sum()", "LIST.size()", "LIST.sum(x, x * INT)", "MAP.first",
		`MAP[?"coach"].orValue(INT)`, `MAP[?"roof"].orValue(INT)`, "MAP.size()", "TEXT.size()", "cel.bind(y, INT, y * y - y)", "LIST.sort()[?0].orValue(0)",
		"[5, 0, 9][?INT].orValue(1)", "a.?balance.orValue(INT)", "int(decimal(INT).div(INT, 0))", `int(math.floor(decimal(INT) * decimal("-0.3")))`,
		`int(a.?refunded.orValue(money("0 EUR")).amount)`, `(duration("1s") + (BOOL ? duration("1m") : duration("0s"))).getSeconds()`,
	},
	"TEXT": {"BOOL ? TEXT : TEXT", "TEXT + TEXT", "string(INT)"},
	"LIST": {"LIST.filter(x, x > INT)", "LIST.filter(x, BOOL)", "LIST.map(x, x + INT)", "LIST + LIST", "[INT, INT]", "BOOL ? LIST : LIST", "LIST.distinct()"},
	"MAP":  {"BOOL ? MAP : MAP", `{"first": INT, "coach": INT}`},
}

type ruleWriter struct{ *rand.Rand }

// write returns a random expression of a type, nested no deeper than depth.
func (w ruleWriter) write(typ string, depth int) string {
	if depth == 0 || typ != "BOOL" && w.IntN(3) == 0 {
		return "(" + ruleLeaves[typ][w.IntN(len(ruleLeaves[typ]))] + ")"
	}
	text := ruleForms[typ][w.IntN(len(ruleForms[typ]))]
	for _, part := range []string{"BOOL", "INT", "TEXT", "LIST", "MAP"} {
		for strings.Contains(text, part) {
			text = strings.Replace(text, part, w.write(part, depth-1), 1)
		}
	}
	return "(" + text + ")"
}
