package agent

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/packdir"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// isOffline reports whether a command was given --pack, and refuses the flags that do not go with that.
func isOffline(cmd *cobra.Command, facts []factFile) (bool, error) {
	offline := cmd.Flags().Changed("pack") // an empty --pack must not fall through to a live server
	switch {
	case offline && cmd.Flags().Changed("server"):
		return false, errors.New("--pack decides in memory, with no server; leave out --pack or --server")
	case !offline && cmd.Flags().Changed("sources"):
		return false, errors.New("--sources needs --pack; a server reads the sources that `precept serve` was given")
	case !offline && len(facts) > 0:
		return false, errors.New("--facts needs --pack; to give facts to a server, use `precept load`")
	}
	return offline, nil
}

// inMemory loads a pack and some facts into a tenant in memory, which lasts until use returns.
func inMemory(cmd *cobra.Command, pack string, facts []factFile, use func(*tenant.Tenant) error) error {
	sources, err := packdir.SourcesOf(cmd)
	if err != nil {
		return err
	}
	return packdir.WithTenant(cmd, pack, sources, func(t *tenant.Tenant, report *preceptv1.LoadPackResponse) error {
		if err := show.Lines(cmd.ErrOrStderr(), show.Warnings(report)...); err != nil {
			return err
		}
		for _, file := range facts {
			if err := loadInMemory(cmd, t, file); err != nil {
				return err
			}
		}
		if err := packdir.StartSources(cmd, t, true); err != nil {
			return err
		}
		return use(t)
	})
}
