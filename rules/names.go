package rules

import (
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/rules/internal/expr"
)

// PolicyKeys lists the keys of a policy.
func PolicyKeys() []string {
	return strings.Fields("policy version valid_from valid_to retired shadow cites permits restricts amends scope clock timezone use let rules")
}

// RuleKeys lists the keys of a rule.
func RuleKeys() []string {
	return strings.Fields("id when require else because remedy cites floor confidential overrides obligations approvers quorum")
}

// required marks some keys as [input.Node.Fields] takes them.
func required(keys []string, names ...string) []string {
	for _, name := range names {
		keys[slices.Index(keys, name)] += "!"
	}
	return keys
}

// Functions lists the functions that an expression can call, in order. A method starts with a dot.
func Functions(s *schema.Schema) []string { return expr.NewCompiler(s).Functions() }
