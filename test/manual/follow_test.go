package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/databases"
	"github.com/precept-graph/precept/internal/test/rig"
)

// readmesServer is what the pages that start none take to be running.
const readmesServer = `export PRECEPT_TOKEN=try-precept
PRECEPT_ADMIN_TOKEN=$PRECEPT_TOKEN precept serve --pack seed/refunds &`

func TestThePagesWorkAsWritten(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		page, before, needs string
		inClone             bool
		withDatabase        bool // it follows the part of the page that reads a database, and not the part before
	}{
		{page: "README.md", needs: "curl grpcurl", inClone: true},
		{page: "docs/tutorial.md"},
		{page: "docs/tutorial.md", withDatabase: true},
		{page: "docs/operators/access.md", before: readmesServer, inClone: true},
		{page: "docs/reference/api.md", needs: "curl grpcurl", inClone: true},
		{page: "docs/agents/authzen.md", before: readmesServer, needs: "curl", inClone: true},
		{page: "docs/agents/plans.md", inClone: true},
		{page: "docs/agents/hook.md", before: "ADMIN=secret", inClone: true},
		{page: "docs/authors/rollout.md", before: readmesServer, inClone: true},
	} {
		t.Run(c.page, func(t *testing.T) {
			t.Parallel()
			for tool := range strings.FieldsSeq(c.needs) {
				if _, err := exec.LookPath(tool); err != nil {
					tenanttest.Lacking(t, "this needs "+tool)
				}
			}
			dir := t.TempDir()
			if c.inClone {
				rig.Check(t, os.CopyFS(filepath.Join(dir, "seed"), os.DirFS(filepath.Join(root, "seed"))))
				rig.Check(t, os.CopyFS(dir, os.DirFS("testdata")))
			}
			sh, blocks := newShell(t, dir), readPage(t, c.page).blocks
			i := slices.IndexFunc(blocks, func(b block) bool { return strings.HasPrefix(b.text, "psql ") })
			if c.withDatabase {
				blocks = blocks[i:]
				c.before = "export SHOP_URL='" + databases.Postgres(t).URL + "'"
			} else if i >= 0 {
				blocks = blocks[:i]
			}
			if len(blocks) == 0 {
				t.Fatal("the page has no commands")
			}
			sh.run(block{passage: passage{"before " + c.page, c.before}})
			ids := idMap{}
			for _, b := range blocks {
				if strings.Contains(b.text, "example.com") {
					continue // it is for a host of the reader's
				}
				b.text = ids.replace(b.text)
				if printed := sh.run(b); b.shown != "" && !ids.match(b.shown, printed) {
					t.Fatalf("%s: it prints\n%s\nbut the page shows\n%s", b.place, printed, b.shown)
				}
			}
		})
	}
}

var (
	decisionID = regexp.MustCompile(`\b(\d+)-[0-9a-f]{8}\b`)
	timestamp  = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)
)

// An idMap has, for each id that a page shows, the one that this reader got.
type idMap map[string]string

func (ids idMap) replace(text string) string {
	return decisionID.ReplaceAllStringFunc(text, func(id string) string {
		if got, known := ids[id]; known {
			return got
		}
		return id
	})
}

// match reports whether a page shows what was printed, and notes the new ids in it. Times may differ, and
// so may the end of a new id. In the page, "…" stands for any text in a line, or alone for any lines.
func (ids idMap) match(shown, printed string) bool {
	pattern := timestamp.ReplaceAllLiteralString(regexp.QuoteMeta(ids.replace(shown)), timestamp.String())
	var fresh []string
	for _, id := range decisionID.FindAllStringSubmatch(shown, -1) {
		if _, known := ids[id[0]]; !known {
			fresh = append(fresh, id[0])
			pattern = strings.Replace(pattern, id[0], `(`+id[1]+`-[0-9a-f]{8})`, 1)
		}
	}
	pattern = regexp.MustCompile(`(?m)^…\n`).ReplaceAllLiteralString(pattern, `(?:.*\n)*?`)
	found := regexp.MustCompile(`^` + strings.ReplaceAll(pattern, "…", ".*") + `$`).FindStringSubmatch(strings.TrimSuffix(printed, "\n") + "\n")
	if found == nil {
		return false
	}
	for i, id := range fresh {
		ids[id] = found[i+1]
	}
	return true
}

func TestOutputIsComparedButForIdsAndTimes(t *testing.T) {
	const shown = "DENY 7-0000aaaa at 2026-01-01T00:00:00Z\n…\nafter 6-0000bbbb: 4.00 …\n"
	for printed, want := range map[string]bool{
		"DENY 7-12345678 at 2027-02-03T04:05:06Z\na\nb\nafter 6-87654321: 4.00 EUR\n": true,
		"ALLOW 7-12345678 at 2027-02-03T04:05:06Z\nafter 6-87654321: 4.00 EUR\n":      false,
		"DENY 8-12345678 at 2027-02-03T04:05:06Z\nafter 6-87654321: 4.00 EUR\n":       false,
		"DENY 7-12345678 at 2027-02-03T04:05:06Z\nafter 6-11111111: 4.00 EUR\n":       false,
		"DENY 7-12345678 at 2027-02-03T04:05:06Z\nafter 6-87654321: 4000 EUR\n":       false,
		"DENY 7-12345678 at 2027-02-03T04:05:06Z\nafter 6-87654321: 4.00 EUR\nmore\n": false,
	} {
		ids := idMap{"6-0000bbbb": "6-87654321"}
		if got := ids.match(shown, printed); got != want || want && ids.replace("why 7-0000aaaa") != "why 7-12345678" {
			t.Errorf("%q: got %v with %v, want %v", printed, got, ids, want)
		}
	}
}
