package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/clients/gateway"
	"github.com/precept-graph/precept/clients/gateway/draft"
	"github.com/precept-graph/precept/internal/cli/show"
)

func actionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "actions " + upstreamUsage,
		Short:   "Draft a schema's actions from the tools of MCP servers",
		Long:    "List the tools of MCP servers, and print a schema.yaml with an action for each, named as the gateway names it.\nIt calls no tool, and needs no Precept server.",
		Example: "  precept actions -- npx -y @modelcontextprotocol/server-filesystem /srv/notes > notes/schema.yaml",
	}
	o := upstreamFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		configs, err := o.read(cmd, args)
		if err != nil {
			return err
		}
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		upstreams, err := gateway.Connect(ctx, configs)
		if err != nil {
			return err
		}
		defer upstreams.Close()
		tools := upstreams.Tools()
		if len(tools) == 0 {
			return errors.New("no tool was listed, so there is nothing to draft; check the upstream's settings")
		}
		return show.Lines(cmd.OutOrStdout(), draft.Schema(tools)...)
	}
	return cmd
}
