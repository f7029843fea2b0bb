package rules_test

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

var update = flag.Bool("update", false, "write the expected messages into testdata")

func TestEachMistakeIsNamedWithItsPlace(t *testing.T) {
	const file = "testdata/mistakes.txtar"
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	expected := regexp.MustCompile(`(?m)^#> .*\n`)
	for i, f := range archive.Files {
		t.Run(f.Name, func(t *testing.T) {
			policy := expected.ReplaceAllString(string(f.Data), "")
			res, err := tenanttest.New(t, "2026-06-01").TryPack(map[string]string{"schema.yaml": shop, "policies/p.yaml": policy})
			messages := res.GetWarnings()
			if err != nil {
				messages = strings.Split(err.Error(), "\n")
			}
			if len(messages) == 0 || (err == nil) != strings.HasPrefix(f.Name, "warning") {
				t.Fatalf("got the error %v and the warnings %q", err, res.GetWarnings())
			}
			got := policy + "#> " + strings.Join(messages, "\n#> ") + "\n"
			archive.Files[i].Data = []byte(got)
			if got != string(f.Data) && !*update {
				t.Errorf("got\n%swant\n%s", got, f.Data)
			}
		})
	}
	if *update {
		if err := os.WriteFile(file, txtar.Format(archive), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
