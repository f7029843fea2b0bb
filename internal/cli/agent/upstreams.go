package agent

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/clients/gateway"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/fileio"
	"github.com/precept-graph/precept/internal/cli/show"
)

const upstreamUsage = "(-- COMMAND… | --url URL | --config FILE)"

// upstreamOptions are the MCP servers that a command's flags name.
type upstreamOptions struct {
	config, url, prefix string
	headers             []string
}

func upstreamFlags(cmd *cobra.Command) *upstreamOptions {
	o := &upstreamOptions{}
	cmd.Flags().StringVar(&o.config, "config", "", "the upstreams, as the mcpServers of a JSON or YAML `file`")
	cmd.Flags().StringVar(&o.url, "url", "", "the one upstream's streamable HTTP `endpoint`")
	cmd.Flags().StringArrayVar(&o.headers, "header", nil, "a `header` for --url, like 'Authorization: Bearer ${API_TOKEN}'; may be repeated")
	cmd.Flags().StringVar(&o.prefix, "prefix", "", "put this `text` before the name of each of the one upstream's tools")
	return o
}

// read returns the upstreams that the flags name. Their environment lacks the tokens and Precept's variables.
func (o *upstreamOptions) read(cmd *cobra.Command, args []string, tokens ...string) (_ []gateway.Upstream, err error) {
	env := gateway.NewEnvironment(os.Environ(), tokens...)
	isSet := cmd.Flags().Changed
	var upstream gateway.Upstream
	switch {
	case len(args) > 0 && cmd.ArgsLenAtDash() != 0:
		return nil, fmt.Errorf("put -- before the upstream's command, as in: %s -- COMMAND…", cmd.CommandPath())
	case isSet("header") && !isSet("url"):
		return nil, errors.New("--header is for --url; leave it out, or put the headers in the --config file")
	case len(args) > 0 && !isSet("url") && !isSet("config"):
		upstream = env.Command(args)
	case len(args) > 0 || isSet("url") == isSet("config"):
		return nil, fmt.Errorf("name the upstreams in one way: %s %s", cmd.CommandPath(), upstreamUsage)
	case isSet("url"):
		if upstream, err = env.URL(o.url, o.headers); err != nil {
			return nil, err
		}
	case isSet("prefix"):
		return nil, errors.New(`--prefix is for one upstream; give each server in the file its "prefix"`)
	default:
		return o.readFile(cmd, env)
	}
	if err := upstream.SetPrefix(o.prefix); err != nil {
		return nil, fmt.Errorf("--prefix: %w", err)
	}
	return []gateway.Upstream{upstream}, nil
}

func (o *upstreamOptions) readFile(cmd *cobra.Command, env gateway.Environment) ([]gateway.Upstream, error) {
	if o.config == fileio.Stdin || o.config == "" {
		return nil, errors.New("--config needs a file's name; standard input is for the MCP client")
	}
	name, r, err := fileio.Open(cmd, o.config)
	if err != nil {
		return nil, err
	}
	f, err := input.ReadFile(name, r)
	if err = errors.Join(err, r.Close()); err != nil {
		return nil, err
	}
	return env.Read(f)
}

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
		ctx, stop := command.UntilSignal(cmd.Context())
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
		return show.Lines(cmd.OutOrStdout(), gateway.DraftSchema(tools)...)
	}
	return cmd
}
