// Package mapflags has the flags that say how to read a file of facts or an export: its map, its time and its format.
// Reading the file is left to ingest.
package mapflags

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// formatFlags say how to read a file. Each overrides the map's key of the same name.
var formatFlags = []struct{ name, usage string }{
	{"format", "the file's `format`: csv, tsv, xlsx, json or jsonl"},
	{"encoding", "the `encoding` of a file that is not Unicode, such as windows-1252"},
	{"delimiter", "the `character` between cells, or tab"},
	{"sheet", "the workbook's `sheet`"},
	{"decimal", "the decimal `mark`: point or comma"},
	{"percent", "the `scale` of a cell such as 25%: points for 25, or fraction for 0.25"},
	{"date-order", "the `order` in dates such as 03/04/2026: dmy, mdy or ymd"},
	{"first-year", "the first `year` of the hundred that two-digit years are in, such as 1950"},
	{"timezone", "the `zone` of times that have no offset, such as Europe/Berlin"},
	{"skip-rows", "the `number` of rows above the header"},
	{"skip-footer", "the `number` of rows below the data"},
}

// AddFormat adds the flags that describe a file's format.
func AddFormat(cmd *cobra.Command) {
	for _, flag := range formatFlags {
		cmd.Flags().String(flag.name, "", flag.usage)
	}
}

// FormatOptions returns the format flags that were set, named as a map's keys.
func FormatOptions(cmd *cobra.Command) map[string]string {
	options := map[string]string{}
	for _, flag := range formatFlags {
		if f := cmd.Flags().Lookup(flag.name); f.Changed {
			options[strings.ReplaceAll(flag.name, "-", "_")] = f.Value.String()
		}
	}
	return options
}

// Flags are what a command is told about one file.
type Flags struct {
	Map, AsOf string
	source    string
	snapshot  bool
}

// Add adds all the flags.
func Add(cmd *cobra.Command) *Flags {
	f := &Flags{}
	cmd.Flags().StringVar(&f.Map, "map", "", "the `map` that reads the file: a YAML file, one of a pack's by name, or "+strings.Join(ingest.BuiltinMaps(), ", "))
	cmd.Flags().StringVar(&f.AsOf, "as-of", "", "the `time` at which the sources knew the facts that have no as_of, or now (default: the time of the load)")
	cmd.Flags().StringVar(&f.source, "source", "", "the `source` of the facts, in place of the map's")
	cmd.Flags().BoolVar(&f.snapshot, "snapshot", false, "the file is a full export: end what it no longer lists")
	AddFormat(cmd)
	return f
}

// Time returns the value of --as-of, or nil.
func (f *Flags) Time(cmd *cobra.Command) (*timestamppb.Timestamp, error) {
	if !cmd.Flags().Changed("as-of") {
		return nil, nil
	}
	return ParseAsOf(f.AsOf)
}

// ParseAsOf parses the text of an --as-of.
func ParseAsOf(text string) (*timestamppb.Timestamp, error) {
	if text == "now" {
		return timestamppb.Now(), nil
	}
	at, err := value.ParseInstant(text)
	if err != nil {
		return nil, fmt.Errorf("--as-of: %w", err)
	} else if at == value.Always {
		return nil, errors.New("--as-of: a source knows at some time, not always; write a date or a timestamp")
	}
	return timestamppb.New(at.Time()), nil
}

// Mapping returns the map and its options as the API takes them, or nil where no map was named.
func (f *Flags) Mapping(cmd *cobra.Command) (*preceptv1.Mapping, error) {
	m := &preceptv1.Mapping{Source: f.source, Options: FormatOptions(cmd), Snapshot: f.snapshot}
	switch ext := strings.ToLower(filepath.Ext(f.Map)); {
	case f.Map == "" && f.snapshot:
		return nil, errors.New(`--snapshot needs --map; in a JSONL file, write a covers line with "snapshot":true`)
	case f.Map == "" && (f.source != "" || len(m.GetOptions()) > 0):
		return nil, errors.New("--source and the flags for reading a file need --map")
	case f.Map == "":
		return nil, nil
	case ext != ".yaml" && ext != ".yml" && !strings.ContainsAny(f.Map, `/\`):
		m.Name = f.Map
		return m, nil
	}
	file, err := os.Open(f.Map)
	if err != nil {
		return nil, fmt.Errorf("--map: %w", err)
	}
	text, err := input.ReadFile(f.Map, file)
	m.File = &preceptv1.File{Name: f.Map, Text: text.Text}
	return m, errors.Join(err, file.Close())
}
