package footprint_test

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/clients/hook/internal/footprint"
)

func seeds(f *testing.F, texts ...string) {
	for _, text := range texts {
		f.Add(text)
	}
}

// No text before or after a command hides it. Nothing is run.
func FuzzShellCommands(f *testing.F) {
	dir, err := filepath.EvalSymlinks(f.TempDir())
	if err != nil {
		f.Fatal(err)
	}
	place, secret := footprint.Place{Dir: dir, Home: dir}, filepath.Join(dir, "secret")
	seeds(f, `cd a && FOO=~/b grep -rn "x$HOME" {c,d}/*.go | tee -a $'e\x41' 2>&1`, "f() { sed -i s/a/b/ $(ls); }; for x in a; do bash -c 'rm -rf b'; done", "git -C a commit -m `date` # c", "env -i timeout 5 cp -t a b")
	f.Fuzz(func(t *testing.T, text string) {
		commands := []string{"cat " + secret + "\n" + text}
		if !strings.Contains(text, "<<") { // after which the rest may be a document
			commands = append(commands, text+"\n\ncat "+secret)
		}
		for _, command := range commands {
			if got := place.Shell(command); len(got.Unseen) == 0 && !slices.ContainsFunc(got.Reads, func(p footprint.Path) bool { return p.Real == secret }) {
				t.Fatalf("%q has the footprint %+v", command, got)
			}
		}
	})
}

func FuzzAddresses(f *testing.F) {
	seeds(f, "https://Example.com.:8443/a?b#c", "http://[2001:db8::1]/", "ssh://a@b", `https://a\@b`)
	f.Fuzz(func(t *testing.T, text string) {
		got := footprint.AddressOf(text)
		if want, err := url.Parse(text); err == nil && got.Host != "(unclear)" && got.Host != strings.TrimSuffix(strings.ToLower(want.Hostname()), ".") {
			t.Fatalf("%q leads to %s, and not %s", text, want.Hostname(), got.Host)
		}
	})
}
