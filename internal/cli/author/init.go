package author

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/editor"
	"github.com/precept-graph/precept/internal/cli/fileio"
	"github.com/precept-graph/precept/internal/cli/keyfile"
	"github.com/precept-graph/precept/internal/cli/mapflags"
	"github.com/precept-graph/precept/internal/cli/show"
)

func initCommand() *cobra.Command {
	var sample string
	start := ingest.PackStarter{}
	cmd := &cobra.Command{
		Use:   "init [DIR] [--from FILE|URL] [--map NAME]",
		Short: "Start a pack, from a database or a sample file if given one",
		Long: `Write a pack to start from into DIR, or into this folder. No file is overwritten.
With a sample, the pack has the built-in map that reads it, or else one drafted from its columns.
With a database, it has a type and a map for each table, and a sources file that reads them live.`,
		Example: "  precept init shop --from postgres://precept@localhost/shop\n  precept init shop --from orders_export.csv",
		Args:    cobra.MaximumNArgs(2),
	}
	cmd.Flags().StringVar(&sample, "from", "", "a postgres:// or mysql:// URL, or a sample `file`: CSV, TSV, XLSX, JSON or JSONL")
	cmd.Flags().StringVar(&start.Map, "map", "", "start from this built-in `map`: "+strings.Join(ingest.BuiltinMaps(), ", "))
	mapflags.AddFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && sample == "" && (isURL(args[0]) || isFile(args[0])) {
			args = []string{".", args[0]} // the one argument is a sample, not a folder
		}
		dir := append(slices.Clip(args), ".")[0]
		if isURL(dir) { // no error quotes a URL, since it may hold a password
			return errors.New("the folder comes first; give the URL with --from")
		} else if len(args) == 2 && sample != "" {
			return errors.New("init takes one sample file; give it after the folder, or with --from")
		} else if len(args) == 2 {
			sample = args[1]
		}
		start.Options = mapflags.FormatOptions(cmd)
		start.Key = keyfile.Hash(cmd)
		if sample == "" {
			return writeDraft(cmd, dir, start, "")
		} else if isURL(sample) && (start.Map != "" || len(start.Options) > 0) {
			return errors.New("--map and the options for reading a file do not go with a database; leave them out")
		} else if isURL(sample) {
			return writeDatabaseDraft(cmd, dir, sample)
		}
		return fileio.WithRereadable(cmd, sample, func(f ingest.File) error {
			start.Sample = &f
			return writeDraft(cmd, dir, start, sample)
		})
	}
	return cmd
}

// isURL also knows PostgreSQL's other form, host=… password=…, so that no error quotes that as a file's name.
func isURL(s string) bool { return strings.Contains(s, "://") || strings.Contains(s, "password=") }

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// writePack writes a new pack with its JSON Schemas, and returns the lines that say so.
func writePack(dir string, files map[string]string) ([]string, error) {
	lines := []string{"wrote a pack in " + dir + ":"}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		lines = append(lines, "  "+name)
	}
	files, err := editor.WithSchemas(files)
	if err != nil {
		return nil, err
	}
	return append(lines, "  "+editor.Folder+"/, with JSON Schemas for your editor"), writeNew(dir, files)
}

func writeDatabaseDraft(cmd *cobra.Command, dir, url string) error {
	folder, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	pack, err := ingest.DraftFromDatabase(cmd.Context(), url, filepath.Base(folder))
	if err != nil {
		return err
	}
	lines, err := writePack(dir, pack.Files)
	if err != nil {
		return err
	}
	if len(pack.Notes) > 0 {
		lines = append(lines, "", "Notes:")
	}
	for _, note := range pack.Notes {
		lines = append(lines, "  "+note)
	}
	flags := " --pack " + shellWord(dir) + " --sources " + shellWord(filepath.Join(dir, "sources.yaml"))
	return show.Lines(cmd.OutOrStdout(), append(lines, "", "Next:",
		"  export "+pack.Variable+"='…'   # the URL that you gave, which no file holds",
		"  precept check"+flags+" "+shellWord(filepath.Join(dir, "requests.jsonl")),
		"  precept test "+shellWord(dir),
		"  precept serve"+flags)...)
}

func writeDraft(cmd *cobra.Command, dir string, start ingest.PackStarter, sample string) error {
	files, mapName, err := start.Draft()
	if err != nil {
		return err
	}
	lines, err := writePack(dir, files)
	if err != nil {
		return err
	}
	mapArgs := " --map " + mapName
	for _, key := range slices.Sorted(maps.Keys(start.Options)) {
		mapArgs += " --" + strings.ReplaceAll(key, "_", "-") + " " + shellWord(start.Options[key])
	}
	check := "  precept check --pack " + shellWord(dir)
	requests := " " + shellWord(filepath.Join(dir, "requests.jsonl"))
	lines = append(lines, "", "Next:")
	switch {
	case files["requests.jsonl"] == "":
	case sample == "":
		lines = append(lines, check+requests)
	default:
		lines = append(lines, check+" --facts "+shellWord(sample)+mapArgs+requests)
	}
	lines = append(lines, "  precept test "+shellWord(dir), "  precept serve --pack "+shellWord(dir))
	if sample != "" {
		lines = append(lines, "  precept load "+shellWord(sample)+mapArgs)
	}
	if files["sources.yaml"] != "" {
		sources := shellWord(filepath.Join(dir, "sources.yaml"))
		lines = append(lines, "", "Or, to read it live, export the key that "+sources+" names, and run:",
			"  precept sources check "+sources, "  precept serve --pack "+shellWord(dir)+" --sources "+sources)
	}
	return show.Lines(cmd.OutOrStdout(), lines...)
}

func shellWord(s string) string {
	if regexp.MustCompile(`^[\w./-]+$`).MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// writeNew writes all of some files into a folder, or none of them. It replaces no file.
func writeNew(dir string, files map[string]string) (err error) {
	var created []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s is in the way, and nothing is replaced; remove it, or name another folder", path)
		}
	}
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err = os.MkdirAll(filepath.Dir(path), 0o777); err == nil {
			created = append(created, path)
			err = os.WriteFile(path, []byte(text), 0o666)
		}
		if err != nil {
			for _, path := range created {
				_ = os.Remove(path) // the first error is the one to report
			}
			return err
		}
	}
	return nil
}

func schemasCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schemas DIR",
		Short: "Write the JSON Schemas of a pack's files, for editors",
		Long: `Write this release's six JSON Schemas into DIR, in place of any earlier ones. An editor with
yaml-language-server finds one by a comment, such as this first line of policies/refunds.yaml:

  # yaml-language-server: $schema=../schemas/policy.schema.json`,
		Example: "  precept schemas shop/schemas",
		Args:    command.OneArgument("the folder to write into"),
		RunE: func(cmd *cobra.Command, args []string) error {
			schemas, err := editor.Schemas()
			if err != nil {
				return err
			}
			if err := os.MkdirAll(args[0], 0o777); err != nil {
				return err
			}
			var lines []string
			for _, name := range slices.Sorted(maps.Keys(schemas)) {
				path := filepath.Join(args[0], name)
				if err := os.WriteFile(path, []byte(schemas[name]), 0o666); err != nil {
					return err
				}
				lines = append(lines, "wrote "+path)
			}
			return show.Lines(cmd.OutOrStdout(), lines...)
		},
	}
}
