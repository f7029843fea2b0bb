package operator

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/cli/show"
)

// A build describes this binary, and the stored format and evaluator version that it writes.
type build struct {
	Version   string `json:"version"`
	Commit    string `json:"commit"`
	Modified  bool   `json:"modified"`
	Go        string `json:"go"`
	Platform  string `json:"platform"`
	Format    int    `json:"stored_format"`
	Evaluator int    `json:"evaluator"`
}

// release is the version of a release build. deploy/release has the linker set it.
var release string

// Version returns the release's version, or else the module's, as the Go toolchain recorded it in the binary.
func Version() string { return thisBuild().Version }

func thisBuild() build {
	b := build{Version: "(devel)", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	b.Format, b.Evaluator = store.Format, graph.LatestEvaluatorVersion
	if info, ok := debug.ReadBuildInfo(); ok {
		b.Version = cmp.Or(release, info.Main.Version, b.Version)
		for _, s := range info.Settings {
			switch s.Key {
			case "vcs.revision":
				b.Commit = s.Value
			case "vcs.modified":
				b.Modified = s.Value == "true"
			}
		}
	}
	return b
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Show this build, its stored format and its evaluator's version",
		Args:  cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		b := thisBuild()
		if *asJSON {
			line, err := json.Marshal(b)
			return cmp.Or(err, show.Lines(cmd.OutOrStdout(), string(line)))
		}
		commit := cmp.Or(b.Commit, "not recorded")
		if b.Modified {
			commit += ", with changes"
		}
		return show.Lines(cmd.OutOrStdout(), "precept "+b.Version, "commit         "+commit, "built with     "+b.Go+" for "+b.Platform,
			fmt.Sprint("stored format  ", b.Format), fmt.Sprint("evaluator      ", b.Evaluator))
	}
	return cmd
}
