package properties

import (
	"fmt"
	"strings"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// today is the day on which actions are decided.
const today = days - 1

func (t sample) comparison() string {
	return pick(t, " == ", " != ", " < ", " >= ") + pick(t, "1", "2")
}

func (t sample) acct() string {
	return pick(t, "args.acct", "args.acct", "args.item.owner", fmt.Sprintf(`args.acct.at(timestamp("%sT00:00:00Z"))`, date(2)))
}

// about returns a condition on one node.
func (t sample) about(node string) string {
	return pick(t, node+".tier"+t.comparison(), node+".tier"+t.comparison(), "has("+node+".hold)", node+".?hold.orValue(0)"+t.comparison())
}

func (t sample) atom() string {
	list := pick(t, t.acct()+".links", t.acct()+".links", t.acct()+".items", "args.item.linkers", `find("Item", "tier", 1)`)
	return pick(t,
		func() string { return t.about(t.acct()) },
		func() string { return t.about("args.item") },
		func() string { return list + pick(t, ".exists", ".all", ".exists_one") + "(x, " + t.about("x") + ")" },
		func() string { return list + pick(t, ".exists", ".all") + "(x, " + t.about("x") + ")" },
		func() string { return "size(" + list + ")" + t.comparison() },
		func() string { return list + ".sum(x, x.tier)" + t.comparison() },
		func() string { return list + ".filter(x, " + t.about("x") + ").size()" + t.comparison() },
		func() string { return pick(t, "1", "2") + " in " + list + ".map(x, x.tier)" },
		func() string {
			return pick(t, "has(args.item.owner)", "args.item.owner == args.acct", "args.item in args.acct.links",
				`lookup("Item", "2").hasValue()`, `size(args.acct.edges("links"))`+t.comparison())
		},
	)()
}

func (t sample) condition(depth int) string {
	if depth == 0 || !t.chance(45) {
		return pick(t, "", "!") + "(" + t.atom() + ")"
	}
	a, b := t.condition(depth-1), t.condition(depth-1)
	if t.chance(15) {
		return "(" + a + " ? " + b + " : " + t.condition(0) + ")"
	}
	return pick(t, "", "!") + "(" + a + pick(t, " && ", " || ", " || ", " == ") + b + ")"
}

// policies returns versions of a permitting policy, and of up to two others of any kind.
func (t sample) policies() (versions []string) {
	for p := range t.upTo(3) {
		power, clocked := "permits", t.chance(35)
		if p > 0 {
			power = pick(t, "permits", "restricts", "amends", "amends")
		}
		for v := range t.upTo(2) {
			var b strings.Builder
			fmt.Fprintf(&b, "policy: p%d\nversion: %d\nvalid_from: %s\n%s: [act]\n", p, v+1, date(1+3*v), power)
			if clocked {
				b.WriteString("clock: args.item.since\n")
			}
			if p > 0 && v > 0 && t.chance(10) {
				versions = append(versions, b.String()+"retired: true\n")
				continue
			}
			if t.chance(15 + 25*min(p, 1)) {
				fmt.Fprintf(&b, "scope: '%s'\n", t.condition(1))
			}
			b.WriteString("rules:\n")
			for r := range t.upTo(2) {
				b.WriteString(t.rule(r, power))
			}
			versions = append(versions, b.String())
		}
	}
	return versions
}

// rule returns a rule. The first of a policy is never a floor, so that it can be overridden.
func (t sample) rule(n int, power string) string {
	text := fmt.Sprintf("  - id: r%d\n    require: '%s'\n", n, t.condition(2))
	if t.chance(35) {
		text += fmt.Sprintf("    when: '%s'\n", t.condition(1))
	}
	if n == 0 && power == "amends" {
		text += "    overrides: [p0#r0]\n"
	}
	if n > 0 && t.chance(40) {
		return text + "    floor: true\n    else: deny\n"
	}
	return text + "    else: " + pick(t, "deny", "deny", "review") + "\n"
}

// completeLoad returns fresh facts and covers lines from each source, so that no field is unknown.
func (t sample) completeLoad(s schemaSpec) (load []line) {
	add := func(l line) {
		l.asOf, l.until = today, days
		if l.source == "" {
			l.source = "a"
		}
		if l.covers == nil || coversSomething(s, l) {
			load = append(load, l)
		}
	}
	for _, node := range nodes() {
		add(line{node: node})
		add(line{node: node, props: map[string]string{"tier": pick(t, "1", "2")}})
		add(line{node: node, props: map[string]string{"tier": pick(t, "1", "2")}, from: 4})
		if t.chance(60) {
			add(line{node: node, props: map[string]string{"hold": pick(t, "1", "2", "null")}})
		}
		outgoing, inverse, _ := edgesOf(node)
		for _, src := range s.sources {
			add(line{source: src.name, covers: []string{outgoing}, node: node})
			add(line{source: src.name, covers: []string{inverse}, node: node})
		}
	}
	for _, item := range nodesOf("Item") {
		add(line{node: item, props: map[string]string{"since": `"` + date(pick(t, 0, 2, 2, 5, 5)) + `"`}})
		if !s.optionalOwner || t.chance(80) {
			add(line{node: item, edge: "owner", to: pick(t, nodesOf("Acct")...)})
		}
		for _, acct := range nodesOf("Acct") {
			if t.chance(55) {
				add(line{node: acct, edge: "links", to: item})
			}
		}
	}
	for _, src := range s.sources {
		add(line{source: src.name, covers: []string{"Acct"}})
		add(line{source: src.name, covers: []string{"Item"}})
	}
	return load
}

func decide(t sample, tt *tenanttest.Tenant) *preceptv1.ValidateActionResponse {
	return tt.Ask(&preceptv1.ValidateActionRequest{Action: "act", ArgsJson: `{"acct":"1","item":"1"}`, DryRun: true, At: tenanttest.Time(t, date(today))})
}
