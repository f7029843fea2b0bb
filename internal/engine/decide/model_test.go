package decide_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// The model has no three-valued logic: it decides each way that the unknowns could
// turn out, one by one. Each scope, guard and clock is a property of its own, so
// that the unknowns are unrelated. Version n starts in month 2n, and now is in month 9.

type policy struct {
	name, power, clock string
	versions           []version
}

type version struct {
	retired bool
	shadow  bool
	scope   string
	rules   []rule
}

type rule struct {
	id, when, require string
	review, floor     bool
	overrides         []string
}

// A world gives each property a value: 0 or 1, or for a clock the version that it picks.
type world map[string]int

func (w world) holds(property string) bool { return property == "" || w[property] == 1 }

func (w world) verdict(policies []policy) preceptv1.Verdict {
	permitted, applying, overridden := false, map[string][]rule{}, map[string]bool{}
	for _, p := range policies {
		current, picked := len(p.versions), len(p.versions)
		if p.clock != "" {
			picked = min(w[p.clock], current)
		}
		for i, v := range p.versions {
			if n := i + 1; p.versions[current-1].retired || v.retired || !w.holds(v.scope) || n != picked && n != current {
				continue
			}
			permitted = permitted || p.power == "permits" && i+1 == picked
			for _, r := range v.rules {
				if w.holds(r.when) && (i+1 == picked || r.floor) {
					applying[p.name+"#"+r.id] = append(applying[p.name+"#"+r.id], r)
					for _, o := range r.overrides {
						overridden[o] = true
					}
				}
			}
		}
	}
	verdict := tenanttest.Allow
	for name, rules := range applying {
		for _, r := range rules {
			if overridden[name] || r.require == "true" {
				continue
			} else if r.require == "false" && !r.review {
				return tenanttest.Deny
			}
			verdict = tenanttest.Review
		}
	}
	if !permitted {
		return tenanttest.Deny
	}
	return verdict
}

type generator struct {
	*rand.Rand
	outcomes map[string]int // of each property
	targets  []string
}

func (g *generator) property(prefix string, outcomes int) string {
	if g.IntN(2) == 0 {
		return ""
	}
	name := fmt.Sprint(prefix, len(g.outcomes))
	g.outcomes[name] = outcomes
	return name
}

func (g *generator) policy(i int) policy {
	p := policy{name: fmt.Sprint("p", i), power: []string{"permits", "permits", "restricts", "amends", "amends"}[g.IntN(1+min(4, 4*i))]}
	n := 1 + g.IntN(3)
	p.clock = g.property("clock", n+1)
	for range n {
		v := version{retired: g.IntN(12) == 0, scope: g.property("b", 2)}
		for _, id := range []string{"a", "floor"}[:1+g.IntN(2)] {
			r := rule{id: id, when: g.property("b", 2), require: []string{"true", "true", "false", "args.x.never"}[g.IntN(4)], floor: id == "floor"}
			r.review = !r.floor && g.IntN(4) == 0
			if p.power == "amends" && len(g.targets) > 0 {
				r.overrides = []string{g.targets[g.IntN(len(g.targets))]}
			}
			v.rules = append(v.rules, r)
		}
		p.versions = append(p.versions, v)
	}
	if !p.versions[n-1].retired {
		g.targets = append(g.targets, p.name+"#a")
	}
	return p
}

func (p policy) yaml() (text string) {
	optional := func(key, property string) string {
		if property == "" {
			return ""
		}
		return fmt.Sprintf(", %s: args.x.%s", key, property)
	}
	for i, v := range p.versions {
		text += fmt.Sprintf("---\n{policy: %s, version: %d, valid_from: 2026-%02d-01, retired: %t, shadow: %t, %s: [act]%s%s, rules: [\n",
			p.name, i+1, 2*(i+1), v.retired, v.shadow, p.power, optional("clock", p.clock), optional("scope", v.scope))
		for _, r := range v.rules {
			text += fmt.Sprintf("  {id: %s, require: '%s', else: %s, floor: %t, overrides: [%s]%s},\n",
				r.id, r.require, map[bool]string{false: "deny", true: "review"}[r.review], r.floor, strings.Join(r.overrides, ","), optional("when", r.when))
		}
		text += "]}\n"
	}
	return text
}

// everyOutcome returns the verdict that all outcomes give, or else REVIEW.
func everyOutcome(policies []policy, w world, unknown []string, outcomes map[string]int) (verdict preceptv1.Verdict) {
	if len(unknown) == 0 {
		return w.verdict(policies)
	}
	for outcome := range outcomes[unknown[0]] {
		w[unknown[0]] = outcome
		if v := everyOutcome(policies, w, unknown[1:], outcomes); outcome == 0 {
			verdict = v
		} else if v != verdict {
			return tenanttest.Review
		}
	}
	return verdict
}

func newGenerator(seed uint64) (g *generator, policies []policy) {
	g = &generator{Rand: rand.New(rand.NewPCG(seed, 1)), outcomes: map[string]int{}}
	for i := range 1 + g.IntN(4) {
		policies = append(policies, g.policy(i))
	}
	return g, policies
}

func (g *generator) pack(policies []policy) map[string]string {
	text, schema := "", "sources: {s: {feeds: ['*']}}\nactions: {act: {effect: read, args: {x: X}}}\nnodes:\n  X:\n    never: bool\n"
	for _, p := range policies {
		text += p.yaml()
	}
	for _, name := range slices.Sorted(maps.Keys(g.outcomes)) {
		schema += fmt.Sprintf("    %s: %s\n", name, map[byte]string{'b': "bool", 'c': "date"}[name[0]])
	}
	return map[string]string{"schema.yaml": schema, "policies/p.yaml": text}
}

// node loads a node that lacks some of its properties, and returns the request about it.
func (g *generator) node(t *testing.T, tt *tenanttest.Tenant, id int) (req *preceptv1.ValidateActionRequest, w world, unknown []string) {
	w, props := world{}, map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(g.outcomes)) {
		w[name] = g.IntN(g.outcomes[name])
		if len(unknown) < 8 && g.IntN(3) == 0 {
			unknown = append(unknown, name)
		} else if name[0] == 'c' {
			props[name] = fmt.Sprintf("2026-%02d-15", 2*w[name]+1)
		} else {
			props[name] = w[name] == 1
		}
	}
	encoded, err := json.Marshal(props)
	if err != nil {
		t.Fatal(err)
	}
	tt.Facts(fmt.Sprintf(`{"node":"X/%d","props":%s,"source":"s"}`, id, encoded))
	return &preceptv1.ValidateActionRequest{Action: "act", ArgsJson: fmt.Sprintf(`{"x":"%d"}`, id)}, w, unknown
}

func TestTheVerdictIsThatOfEveryWayOrElseReview(t *testing.T) {
	despiteUnknowns := map[preceptv1.Verdict]int{}
	for seed := range uint64(60) {
		g, policies := newGenerator(seed)
		tt := tenanttest.New(t, "2026-09-01")
		if _, err := tt.TryPack(g.pack(policies)); err != nil {
			t.Fatal(err)
		}
		for id := range 25 {
			req, w, unknown := g.node(t, tt, id)
			want := everyOutcome(policies, w, unknown, g.outcomes)
			res := tt.Expect(req, want)
			if (len(res.GetReasons()) == 0) != (want == tenanttest.Allow) || t.Failed() {
				t.Fatalf("seed %d: %v without %v gave %v under\n%s", seed, w, unknown, res.GetReasons(), g.pack(policies))
			}
			if len(unknown) > 1 {
				despiteUnknowns[want]++
			}
		}
	}
	if len(despiteUnknowns) < 3 {
		t.Errorf("the cases with several unknowns gave only %v", despiteUnknowns)
	}
}

// floorsOf returns policies that permit everything, but for the floors of some others.
func floorsOf(policies []policy) []policy {
	all := []policy{{name: "all", power: "permits", versions: []version{{}}}}
	for _, p := range policies {
		p.versions = slices.Clone(p.versions)
		for i, v := range p.versions {
			p.versions[i].rules = slices.DeleteFunc(slices.Clone(v.rules), func(r rule) bool { return !r.floor })
		}
		all = append(all, p)
	}
	return all
}

func TestAnObservedActionRunsExactlyWhereEveryFloorHoldsEveryWay(t *testing.T) {
	ran, stopped := 0, 0
	for seed := range uint64(40) {
		g, policies := newGenerator(seed)
		tt := tenanttest.New(t, "2026-09-01")
		if _, err := tt.TryPack(g.pack(policies)); err != nil {
			t.Fatal(err)
		}
		tt.Observe(true, "act")
		for id := range 15 {
			req, w, unknown := g.node(t, tt, id)
			truth, observed := everyOutcome(policies, w, unknown, g.outcomes), preceptv1.Verdict_VERDICT_UNSPECIFIED
			answer := truth
			if everyOutcome(floorsOf(policies), w, unknown, g.outcomes) != tenanttest.Allow {
				stopped++
			} else if answer = tenanttest.Allow; truth != answer {
				ran, observed = ran+1, truth
			}
			res := tt.Expect(req, answer)
			namesFloor := slices.ContainsFunc(res.GetReasons(), (*preceptv1.Reason).GetFloor)
			if res.GetObserved().GetVerdict() != observed || namesFloor != (answer != tenanttest.Allow) || t.Failed() {
				t.Fatalf("seed %d: %v without %v gave %v and %v under\n%s", seed, w, unknown, res.GetReasons(), res.GetObserved(), g.pack(policies))
			}
		}
	}
	if ran < 50 || stopped < 50 {
		t.Errorf("%d ran, and floors stopped %d", ran, stopped)
	}
}

func TestAVersionInShadowGivesItsVerdictAndChangesNone(t *testing.T) {
	differed := 0
	for seed := range uint64(40) {
		g, policies := newGenerator(seed)
		var enforced []policy
		for _, p := range policies {
			if g.IntN(2) == 0 {
				last := len(p.versions) - 1
				p.versions[last].shadow, p.versions = true, p.versions[:last]
			}
			if len(p.versions) > 0 {
				enforced = append(enforced, p)
			}
		}
		tt := tenanttest.New(t, "2026-09-01")
		if _, err := tt.TryPack(g.pack(policies)); err != nil && strings.Contains(err.Error(), "cannot override") {
			continue // what it overrides is only in shadow
		} else if err != nil {
			t.Fatal(err)
		}
		for id := range 15 {
			req, w, unknown := g.node(t, tt, id)
			res, want := tt.Expect(req, everyOutcome(enforced, w, unknown, g.outcomes)), everyOutcome(policies, w, unknown, g.outcomes)
			if got := cmp.Or(res.GetShadow().GetVerdict(), res.GetVerdict()); got != want || res.GetShadow().GetDiffers() != (want != res.GetVerdict()) || t.Failed() {
				t.Fatalf("seed %d: %v without %v gave %s in shadow under\n%s", seed, w, unknown, got, g.pack(policies))
			} else if got != res.GetVerdict() {
				differed++
			}
		}
	}
	if differed < 30 {
		t.Errorf("only %d verdicts in shadow differed", differed)
	}
}
