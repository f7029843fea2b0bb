package main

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

// readingFlags say how to read a file, each in place of the map's key of the same name.
func readingFlags() [][2]string {
	return [][2]string{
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
}

func addReadingFlags(cmd *cobra.Command) {
	for _, flag := range readingFlags() {
		cmd.Flags().String(flag[0], "", flag[1])
	}
}

// readingOptions returns the reading flags that were given, by a map's keys.
func readingOptions(cmd *cobra.Command) map[string]string {
	options := map[string]string{}
	for _, flag := range readingFlags() {
		if given := cmd.Flags().Lookup(flag[0]); given.Changed {
			options[strings.ReplaceAll(flag[0], "-", "_")] = given.Value.String()
		}
	}
	return options
}

// mapFlags are what load and convert are told of one file.
type mapFlags struct {
	name, source, asOf string
	snapshot           bool
}

func addMapFlags(cmd *cobra.Command) *mapFlags {
	f := &mapFlags{}
	cmd.Flags().StringVar(&f.name, "map", "", "the `map` that reads the file: a YAML file, one of a pack's by name, or "+strings.Join(ingest.BuiltinMaps(), ", "))
	cmd.Flags().StringVar(&f.asOf, "as-of", "", "the `time` at which the sources knew the facts that have no as_of, or now (default: the time of the load)")
	cmd.Flags().StringVar(&f.source, "source", "", "the `source` of the facts, in place of the map's")
	cmd.Flags().BoolVar(&f.snapshot, "snapshot", false, "the file is a full export: end what it no longer lists")
	addReadingFlags(cmd)
	return f
}

// known returns --as-of, or nil.
func (f *mapFlags) known(cmd *cobra.Command) (*timestamppb.Timestamp, error) {
	if !cmd.Flags().Changed("as-of") {
		return nil, nil
	}
	return parseAsOf(f.asOf)
}

func parseAsOf(text string) (*timestamppb.Timestamp, error) {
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

// mapping returns nil where no map was named.
func (f *mapFlags) mapping(cmd *cobra.Command) (*preceptv1.Mapping, error) {
	m := &preceptv1.Mapping{Source: f.source, Options: readingOptions(cmd), Snapshot: f.snapshot}
	switch ext := strings.ToLower(filepath.Ext(f.name)); {
	case f.name == "" && f.snapshot:
		return nil, errors.New(`--snapshot needs --map; in a JSONL file, write a covers line with "snapshot":true`)
	case f.name == "" && (f.source != "" || len(m.GetOptions()) > 0):
		return nil, errors.New("--source and the flags for reading a file need --map")
	case f.name == "":
		return nil, nil
	case ext != ".yaml" && ext != ".yml" && !strings.ContainsAny(f.name, `/\`):
		m.Name = f.name
		return m, nil
	}
	file, err := os.Open(f.name)
	if err != nil {
		return nil, fmt.Errorf("--map: %w", err)
	}
	text, err := input.ReadFile(f.name, file)
	m.File = &preceptv1.File{Name: f.name, Text: text.Text}
	return m, errors.Join(err, file.Close())
}
