package decide_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/precept-graph/precept/internal/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// The model has no three-valued logic: it decides each way that the doubts could
// turn out, one by one. Each scope, guard and clock is a property of its own, so
// that the doubts are unrelated. Version n starts in month 2n, and now is in month 9.

type policy struct {
	name, power, clock string
	versions           []version
}

type version struct {
	retired bool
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
			picked = w[p.clock]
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
	ways    map[string]int // of each property
	targets []string
}

func (g *generator) property(prefix string, ways int) string {
	if g.IntN(2) == 0 {
		return ""
	}
	name := fmt.Sprint(prefix, len(g.ways))
	g.ways[name] = ways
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
			if r.review = !r.floor && g.IntN(4) == 0; p.power == "amends" && len(g.targets) > 0 {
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
		text += fmt.Sprintf("---\n{policy: %s, version: %d, valid_from: 2026-%02d-01, retired: %t, %s: [act]%s%s, rules: [\n",
			p.name, i+1, 2*(i+1), v.retired, p.power, optional("clock", p.clock), optional("scope", v.scope))
		for _, r := range v.rules {
			text += fmt.Sprintf("  {id: %s, require: '%s', else: %s, floor: %t, overrides: [%s]%s},\n",
				r.id, r.require, map[bool]string{false: "deny", true: "review"}[r.review], r.floor, strings.Join(r.overrides, ","), optional("when", r.when))
		}
		text += "]}\n"
	}
	return text
}

// everyWay returns the verdict that all ways give, or else REVIEW.
func everyWay(policies []policy, w world, unknown []string, ways map[string]int) (verdict preceptv1.Verdict) {
	if len(unknown) == 0 {
		return w.verdict(policies)
	}
	for way := range ways[unknown[0]] {
		w[unknown[0]] = way
		if v := everyWay(policies, w, unknown[1:], ways); way == 0 {
			verdict = v
		} else if v != verdict {
			return tenanttest.Review
		}
	}
	return verdict
}

func TestTheVerdictIsThatOfEveryWayOrElseReview(t *testing.T) {
	settledInDoubt := map[preceptv1.Verdict]int{}
	for seed := range uint64(60) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), ways: map[string]int{}}
		var policies []policy
		text, schema := "", "sources: {s: {feeds: ['*']}}\nactions: {act: {effect: read, args: {x: X}}}\nnodes:\n  X:\n    never: bool\n"
		for i := range 1 + g.IntN(4) {
			policies = append(policies, g.policy(i))
			text += policies[i].yaml()
		}
		names := slices.Sorted(maps.Keys(g.ways))
		for _, name := range names {
			schema += fmt.Sprintf("    %s: %s\n", name, map[byte]string{'b': "bool", 'c': "date"}[name[0]])
		}
		tt := tenanttest.New(t, "2026-09-01")
		tt.Pack(schema, text)

		for id := range 25 {
			w, props := world{}, map[string]any{}
			var unknown []string
			for _, name := range names {
				if w[name] = g.IntN(g.ways[name]); len(unknown) < 8 && g.IntN(3) == 0 {
					unknown = append(unknown, name)
				} else if props[name] = w[name] == 1; name[0] == 'c' {
					props[name] = fmt.Sprintf("2026-%02d-15", 2*w[name]+1)
				}
			}
			encoded, err := json.Marshal(props)
			if err != nil {
				t.Fatal(err)
			}
			tt.Facts(fmt.Sprintf(`{"node":"X/%d","props":%s,"source":"s"}`, id, encoded))
			want := everyWay(policies, w, unknown, g.ways)
			res := tt.Expect(&preceptv1.ValidateActionRequest{Action: "act", ArgsJson: fmt.Sprintf(`{"x":"%d"}`, id)}, want)
			if (len(res.GetReasons()) == 0) != (want == tenanttest.Allow) || t.Failed() {
				t.Fatalf("seed %d: %s gave %v under\n%s", seed, encoded, res.GetReasons(), text)
			}
			if len(unknown) > 1 {
				settledInDoubt[want]++
			}
		}
	}
	if len(settledInDoubt) < 3 {
		t.Errorf("the cases with several doubts gave only %v", settledInDoubt)
	}
}
