package packdir

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// SourcesUsage is the help of the flag --sources.
const SourcesUsage = "read the systems in this sources `file` live"

// ReadSources reads a sources file.
func ReadSources(path string) ([]*live.Source, error) {
	if path == "" {
		return nil, errors.New("--sources is empty; name a sources file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	text, err := input.ReadFile(path, file)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	return live.ParseFile(text, os.LookupEnv)
}

// SourcesOf reads the file that a command's --sources names. It returns nil if that was not given.
func SourcesOf(cmd *cobra.Command) ([]*live.Source, error) {
	flag := cmd.Flags().Lookup("sources")
	if flag == nil || !flag.Changed {
		return nil, nil
	}
	return ReadSources(flag.Value.String())
}

// StartSources makes a tenant read its sources live, and prints the warnings that loading its packs has not given.
func StartSources(cmd *cobra.Command, t *tenant.Tenant, hasLoadedPack bool) error {
	warnings, err := t.StartSources(cmd.Context())
	if err != nil || hasLoadedPack {
		return err
	}
	return show.Lines(cmd.ErrOrStderr(), show.Warnings(&preceptv1.LoadPackResponse{Warnings: warnings})...)
}
