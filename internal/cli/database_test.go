package cli

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/precept-graph/precept/internal/test/databases"
)

// TestDatabaseScripts runs the sessions in testdata/databases, each with a new database at $URL, and a user with no rights at $READER_URL.
// Those in both/ run on PostgreSQL and on MySQL.
func TestDatabaseScripts(t *testing.T) {
	for kind, newDB := range map[string]func(testing.TB) *databases.DB{"postgres": databases.Postgres, "mysql": databases.MySQL} {
		own, err1 := filepath.Glob("testdata/databases/" + kind + "/*.txtar")
		common, err2 := filepath.Glob("testdata/databases/both/*.txtar")
		if err := errors.Join(err1, err2); err != nil {
			t.Fatal(err)
		}
		t.Run(kind, func(t *testing.T) {
			testscript.Run(t, testscript.Params{
				Files:               append(own, common...),
				RequireExplicitExec: true,
				UpdateScripts:       flag.Lookup("update").Value.String() == "true",
				Setup: func(env *testscript.Env) error {
					db := newDB(env.T().(testing.TB))
					reader, readerURL := db.NewUser()
					env.Values[databaseKey{}] = db
					env.Vars = append(env.Vars, "URL="+db.URL, "READER="+reader, "READER_URL="+readerURL, "PRECEPT_HASH_KEY=a key that only tests use")
					return nil
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "sql": runSQL, "nopassword": noPassword},
			})
		})
	}
}

type databaseKey struct{}

// sql FILE runs a file's statements, and sql WORD... runs those.
func runSQL(ts *testscript.TestScript, _ bool, args []string) {
	statements := strings.Join(args, " ")
	if len(args) == 1 && strings.HasSuffix(statements, ".sql") {
		statements = ts.ReadFile(statements)
	}
	_, err := ts.Value(databaseKey{}).(*databases.DB).SQL.Exec(statements)
	ts.Check(err)
}

// nopassword checks that the password is in no file, and not in the last output.
func noPassword(ts *testscript.TestScript, _ bool, _ []string) {
	all := ts.ReadFile("stdout") + ts.ReadFile("stderr")
	ts.Check(fs.WalkDir(os.DirFS(ts.MkAbs(".")), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all += path + ts.ReadFile(path)
		}
		return err
	}))
	if strings.Contains(all, databases.Password) {
		ts.Fatalf("the password was written")
	}
}
