package mask_test

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/precept-graph/precept/clients/hook/internal/footprint"
	"github.com/precept-graph/precept/clients/hook/internal/mask"
)

// example returns a line without its marks, and as it must be masked.
func example(line string) (text, masked string) {
	line = strings.ReplaceAll(line, "⏎", "\n")
	return strings.NewReplacer("«", "", "»", "").Replace(line), regexp.MustCompile(`«[^»]*»`).ReplaceAllString(line, mask.Placeholder)
}

func TestOnlySecretsAreMaskedInACommand(t *testing.T) {
	dir := t.TempDir()
	lines, err := os.ReadFile("testdata/commands.txt")
	if err := errors.Join(err, os.WriteFile(dir+"/tool.py", nil, 0o600), os.MkdirAll(dir+"/src/a", 0o700)); err != nil {
		t.Fatal(err)
	}
	for _, line := range regexp.MustCompile(`(?m)^[^#\n].*`).FindAllString(string(lines), -1) {
		text, want := example(line)
		if got := mask.Command(text, footprint.Place{Dir: dir, Home: dir}); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestOnlySecretsAreMaskedInAURL(t *testing.T) {
	for _, line := range []string{
		"https://example.com/a?q=token&api_key=«hunter2»#access_token=«hunter3»", "https://me:«hunter2»@example.com/", "https://example.com:443/a@b",
	} {
		text, want := example(line)
		if got := mask.URL(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// Whatever the text, masking ends, and leaves each command that the shell would start. Nothing is run.
func FuzzCommands(f *testing.F) {
	for _, text := range []string{`A_TOKEN='a b'"c$(make)" x --password=d`, "curl -u a:b -H 'Cookie: c' https://d:e@example.com/?key=f", "sudo -p $'a' <<E\ntoken: b\nE"} {
		f.Add(text)
	}
	place := footprint.Place{Dir: f.TempDir(), Home: f.TempDir()}
	f.Fuzz(func(t *testing.T, text string) {
		if masked := mask.Command(text, place); calls(masked) != calls(text) && calls(text) > 0 {
			t.Fatalf("%q became %q", text, masked)
		}
	})
}

func calls(text string) (n int) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return 0
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if _, is := node.(*syntax.CallExpr); is {
			n++
		}
		return true
	})
	return n
}
