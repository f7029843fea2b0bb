package rules_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const office = `
sources: {hr: {feeds: ["*"]}}
nodes:
  User: {name: {type: string, personal: true, optional: true}}
  Team: {size: {type: int, optional: true}}
  Desk: {floor: {type: int, optional: true}}
edges:
  manager: {from: User, to: User, one: true, optional: true, inverse: reports}
  member_of: {from: [User, Team], to: Team, inverse: members}
actions:
  act: {effect: read, args: {user: User}}
`

// officeAt loads an office in which a reports to b, and b to c. Nobody has said whom y reports to.
func officeAt(t *testing.T) *tenanttest.Tenant {
	tt := tenanttest.New(t, "2026-06-01")
	tt.Pack(office, "{policy: p, version: 1, permits: [act]}")
	var facts []string
	for _, n := range strings.Fields("User/a User/b User/c User/x User/y Team/1 Team/2 Team/3") {
		facts = append(facts, fmt.Sprintf(`{"node":%q,"valid_from":"always","source":"hr"}`, n))
		if n != "User/y" {
			facts = append(facts, fmt.Sprintf(`{"covers":["*"],"of":%q,"valid_from":"always","source":"hr"}`, n))
		}
	}
	for _, e := range []string{
		"User/a manager User/b always", "User/b manager User/c 2026-03-01", "User/x manager User/y always",
		"User/a member_of Team/1 always", "Team/1 member_of Team/2 always", "Team/2 member_of Team/1 always",
	} {
		f := strings.Fields(e)
		facts = append(facts, fmt.Sprintf(`{"from":%q,"edge":%q,"to":%q,"valid_from":%q,"source":"hr"}`, f[0], f[1], f[2], f[3]))
	}
	tt.Facts(facts...)
	return tt
}

// ruleOf returns a policy with one rule, in which <Type/id> stands for that node.
func ruleOf(version int, require string) string {
	for _, typ := range []string{"User", "Team", "Desk", "Party"} {
		for strings.Contains(require, "<"+typ+"/") {
			before, rest, _ := strings.Cut(require, "<"+typ+"/")
			id, after, _ := strings.Cut(rest, ">")
			require = fmt.Sprintf("%slookup(%q, %q).value()%s", before, typ, id, after)
		}
	}
	return fmt.Sprintf("policy: p\nversion: %d\nvalid_from: 2020-01-01\npermits: [act]\nrules:\n  - {id: r, require: %s}\n", version, strconv.Quote(require))
}

// outcome returns a decision's one rule as its result, its cause and its paths.
func outcome(res *preceptv1.ValidateActionResponse) string {
	policies := res.GetTrace().GetPolicies()
	rule := policies[slices.IndexFunc(policies, func(p *preceptv1.PolicyTrace) bool { return len(p.GetRules()) > 0 })].GetRules()[0]
	parts := []string{strings.TrimSpace(strings.TrimPrefix(rule.GetResult().String(), "RULE_RESULT_") + " " + rule.GetCause())}
	for _, r := range rule.GetFacts() {
		for _, p := range r.GetPaths() {
			parts = append(parts, p.GetText())
		}
	}
	return strings.Join(parts, " | ")
}

func TestReachability(t *testing.T) {
	const uncovered = "User/y.manager is unknown: no covers line from hr says that it has told all it knows of that time"
	tt := officeAt(t)
	for i, c := range [][2]string{
		{`args.user.reaches("manager", <User/c>)`, "HELD | User/a ─manager→ User/b ─manager→ User/c"},
		{`<User/c>.reaches("reports", args.user)`, "HELD | User/c ─reports→ User/b ─reports→ User/a"},
		{`args.user.reaches("manager", args.user)`, "FAILED | User/a ─manager→ User/b ─manager→ User/c"},
		{`args.user.at(date("2026-02-01")).reaches("manager", <User/c>)`, "FAILED | User/a ─manager→ User/b"},
		{`<Team/1>.reaches("member_of", <Team/1>)`, "HELD | Team/1 ─member_of→ Team/2 ─member_of→ Team/1"},
		{`args.user.reaches("member_of", <Team/3>)`, "FAILED | User/a ─member_of→ Team/1 ─member_of→ Team/2"},
		{`<User/x>.reaches("manager", <User/y>)`, "HELD | User/x ─manager→ User/y"},
		{`<User/x>.reaches("manager", <User/c>)`, "UNKNOWN User/x.reaches(manager, User/c) is unknown: " + uncovered + " | User/x ─manager→ User/y"},
		{`args.user.reachable("manager").map(u, u.id) == ["b", "c"]`, "HELD | User/a ─manager→ User/b ─manager→ User/c"},
		{`<User/c>.reachable("manager") == []`, "HELD"},
		{`<Team/2>.reachable("members").map(m, m.id) == ["1", "2", "a"]`, "HELD | Team/2 ─members→ Team/1 ─members→ Team/2 | Team/2 ─members→ Team/1 ─members→ User/a"},
		{`<User/y> in <User/x>.reachable("manager")`, "HELD | User/x ─manager→ User/y"},
		{`<User/x>.reachable("manager").size() == 1`, "UNKNOWN User/x.reachable(manager) is unknown: " + uncovered + " | User/x ─manager→ User/y"},
	} {
		tt.Pack(office, ruleOf(i+2, c[0]))
		if got := outcome(tt.Ask(&preceptv1.ValidateActionRequest{Action: "act", ArgsJson: `{"user":"a"}`})); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestAMistakeInReachabilityIsRefusedOnLoad(t *testing.T) {
	for require, want := range map[string]string{
		`args.user.reaches("manger", args.user)`:     `User has no edge "manger"; did you mean "manager"?`,
		`args.user.reachable("name") == []`:          `User has no edge "name"`,
		`args.user.reaches(args.user.id, args.user)`: "needs its name written out in quotes",
		`args.user.reaches("manager", "a")`:          "needs a node to look for, not string",
		`args.user.reaches("manager", <Desk/1>)`:     `"manager" leads to User, never to Desk`,
		`args.user.reports.reaches(args.user)`:       `write node.reaches("edge", other)`,
		`args.reachable("user") == []`:               "a traversal starts at a node",
		`{"a": [1]}.reachable("a") == []`:            "a traversal starts at a node",
	} {
		_, err := tenanttest.New(t, "2026-06-01").TryPack(map[string]string{"schema.yaml": office, "policies/p.yaml": ruleOf(1, require)})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "policies/p.yaml:6:") {
			t.Errorf("%s\n got %v\nwant %s", require, err, want)
		}
	}
}
