package rules_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	celpb "cel.dev/expr"
	_ "cel.dev/expr/conformance/proto2" // the cases name these messages
	_ "cel.dev/expr/conformance/proto3"
	conformance "cel.dev/expr/conformance/test"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// unsupported lists by kind what CEL has and the rule language has not. A case that uses one may be refused, but must not give a wrong value.
var unsupported = map[string]*regexp.Regexp{
	"binary floats":         regexp.MustCompile(`\d\.\d|\d\.?[eE][+-]?\d|\B\.\d|double`),
	"unsigned ints":         regexp.MustCompile(`\b(0x)?[\da-fA-F]+[uU]\b|uint`),
	"bytes":                 regexp.MustCompile(`\b[bB][rR]?['"]|bytes`),
	"dyn":                   regexp.MustCompile(`dyn\(`),
	"types as values":       regexp.MustCompile(`\btype\b|^(bool|int|string|list|map|null_type|optional_type)$`),
	"protobuf messages":     regexp.MustCompile(`TestAllTypes|google\.protobuf|Enum`),
	"spans over 292 years":  regexp.MustCompile(`315576000000s|'9999-.*\) - timestamp\('0001-|'0001-.*\) - timestamp\('9999-`),
	"null beside non-nulls": regexp.MustCompile(`\bnull\b`),
}

// untyped matches the refusal of a list or a map of mixed types, and of an empty one whose items have no type.
var untyped = regexp.MustCompile(`expected type '.*' but found|the type of this is not known|values of type bytes|these values cannot be compared`)

// TestCELConformance runs the cases of CEL's specification, from the module that publishes them.
// That module has them up to v0.26, so go.mod holds it there.
func TestCELConformance(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "cel.dev/expr").Output()
	if err != nil {
		t.Fatal(err)
	}
	formulas := rules.NewFormulas(&schema.Type{Kind: schema.Record}, time.UTC)
	// The other files are about what the language lacks, extensions that it leaves out, or an evaluator's own API.
	for _, name := range strings.Fields(`basic bindings_ext comparisons conversions fields integer_math lists lists_ext logic
		macros macros2 math_ext optionals parse string string_ext timestamps`) {
		text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(out)), "tests/simple/testdata", name+".textproto"))
		file := &conformance.SimpleTestFile{}
		if err == nil {
			err = prototext.Unmarshal(text, file)
		}
		if err != nil {
			t.Fatal(err)
		}
		ran := 0
		for _, section := range file.GetSection() {
			for _, c := range section.GetTest() {
				if len(c.GetTypeEnv())+len(c.GetBindings()) > 0 { // a rule has no variables of its own
					continue
				}
				got, err := evaluate(formulas, c.GetExpr())
				id := name + "/" + section.GetName() + "/" + c.GetName()
				switch {
				case conforms(c, got, err):
					ran++
				case err == nil || !isUnsupported(c, err):
					t.Errorf("%s: %s gives %v, %v; want %v", id, c.GetExpr(), got, err, c.GetResultMatcher())
				}
			}
		}
		if ran == 0 {
			t.Errorf("%s: no case applied", name)
		}
	}
}

func evaluate(formulas *rules.Formulas, expression string) (any, error) {
	f, err := formulas.Compile(&storedv1.Text{Text: expression})
	if err != nil {
		return nil, err
	}
	run := rules.NewRowInterpreter(nil)
	run.SetRow(&value.Map{}, 0)
	return run.Eval(f)
}

func isUnsupported(c *conformance.SimpleTest, err error) bool {
	for _, uses := range unsupported {
		if uses.MatchString(c.GetExpr()) {
			return true
		}
	}
	return c.GetDisableCheck() || untyped.MatchString(err.Error()) // every rule is type-checked
}

func conforms(c *conformance.SimpleTest, got any, err error) bool {
	switch {
	case c.GetEvalError() != nil || c.GetAnyEvalErrors() != nil:
		return err != nil
	case c.GetResultMatcher() == nil:
		return got == true
	}
	return err == nil && equal(got, c.GetValue())
}

func equal(got any, want *celpb.Value) bool {
	switch kind := want.GetKind().(type) {
	case *celpb.Value_NullValue:
		return got == nil || got == any(value.Null{})
	case *celpb.Value_BoolValue:
		return got == kind.BoolValue
	case *celpb.Value_Int64Value:
		return got == kind.Int64Value
	case *celpb.Value_StringValue:
		return got == kind.StringValue
	case *celpb.Value_ListValue:
		items, isList := got.([]any)
		return isList && slices.EqualFunc(items, kind.ListValue.GetValues(), equal)
	case *celpb.Value_MapValue:
		m, isMap := got.(*value.Map)
		return isMap && len(m.Keys) == len(kind.MapValue.GetEntries()) && !slices.ContainsFunc(kind.MapValue.GetEntries(), func(e *celpb.MapValue_Entry) bool {
			i := slices.IndexFunc(m.Keys, func(key any) bool { return equal(key, e.GetKey()) })
			return i < 0 || !equal(m.Values[i], e.GetValue())
		})
	}
	return false
}

func TestAnEarlierEvaluatorKeepsItsAnswers(t *testing.T) {
	s, err := schema.New(&storedv1.Schema{Actions: []*storedv1.Action{{Name: &storedv1.Text{Text: "act"}, Effect: "read"}}})
	if err != nil {
		t.Fatal(err)
	}
	for _, scope := range []string{`"tacocat".indexOf("a", 30) == -1`, `![3, 2, 0].exists_one(n, 6 / n > 1)`} {
		policies, _, _, err := rules.Parse([]input.File{{Name: "p.yaml", Text: "{policy: p, version: 1, permits: [act], scope: '" + scope + "'}"}})
		if err != nil {
			t.Fatal(err)
		}
		program := rules.NewPolicySet(s, policies).Plan("act").Policies[0].Versions[0].Scope
		for evaluator, want := range map[uint32]bool{3: true, 4: false} {
			reader := &graph.Reader{}
			reader.UseEvaluatorVersion(evaluator)
			if held, _ := rules.NewInterpreter(reader, rules.Inputs{}).EvalCondition(program); held != want {
				t.Errorf("evaluator %d takes %s for %t", evaluator, scope, held)
			}
		}
	}
}
