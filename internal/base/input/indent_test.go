package input

import (
	"fmt"
	"strings"
	"testing"
)

func TestALineThatIsOneSpaceOffIsNamed(t *testing.T) {
	lines := strings.Split(`policy: returns
version: 2
let:
  a: x
  b: y
permits:
  - refund
  - cancel
rules:
  - id: first
    require: a > b
    obligations:
      notify: "true"
      log: "true"
    because: It is late.
  # a comment
  - id: second
    require: "true"
    else: review
  - id: third
    require: "false"
---
policy: other
version: 1`, "\n")
	for i, line := range lines {
		for _, moved := range []string{" " + line, strings.TrimPrefix(line, " ")} {
			if moved == line || strings.Contains(line, "#") || line == "---" {
				continue
			}
			lines[i] = moved
			var problems Problems
			YAML(File{"p.yaml", strings.Join(lines, "\n")}, &problems)
			lines[i] = line
			want := fmt.Sprintf("p.yaml:%d: %q is out of line", i+1, strings.TrimSpace(line))
			move := map[bool]string{true: "add a space", false: "remove a space"}[len(moved) < len(line)]
			if err := problems.Err(); err == nil || !strings.HasPrefix(err.Error(), want) || !strings.Contains(err.Error(), move) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
}

func TestASecretLineIsNotQuotedWhole(t *testing.T) {
	var problems Problems
	SecretYAML(File{"s.yaml", "env:\n  A: b\n  C: d\n KEY: hunter2\n"}, &problems)
	if got := fmt.Sprint(problems.Err()); got != `s.yaml:4: "KEY:" is out of line; remove a space before it, to line it up with line 1, or add a space before it, to line it up with line 3` {
		t.Error(got)
	}
}
