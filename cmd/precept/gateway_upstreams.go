package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/clients/gateway"
	"github.com/precept-graph/precept/internal/base/input"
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

// read keeps the tokens, and Precept's variables, from the upstreams.
func (o *upstreamOptions) read(cmd *cobra.Command, args []string, tokens ...string) (_ []gateway.Upstream, err error) {
	env, given := gateway.NewEnvironment(os.Environ(), tokens...), cmd.Flags().Changed
	var only gateway.Upstream
	switch {
	case len(args) > 0 && cmd.ArgsLenAtDash() != 0:
		return nil, fmt.Errorf("put -- before the upstream's command, as in: %s -- COMMAND…", cmd.CommandPath())
	case given("header") && !given("url"):
		return nil, errors.New("--header is for --url; leave it out, or put the headers in the --config file")
	case len(args) > 0 && !given("url") && !given("config"):
		only = env.Command(args)
	case len(args) > 0 || given("url") == given("config"):
		return nil, fmt.Errorf("name the upstreams in one way: %s %s", cmd.CommandPath(), upstreamUsage)
	case given("url"):
		if only, err = env.URL(o.url, o.headers); err != nil {
			return nil, err
		}
	case given("prefix"):
		return nil, errors.New(`--prefix is for one upstream; give each server in the file its "prefix"`)
	default:
		return o.readFile(cmd, env)
	}
	if err := only.SetPrefix(o.prefix); err != nil {
		return nil, fmt.Errorf("--prefix: %w", err)
	}
	return []gateway.Upstream{only}, nil
}

func (o *upstreamOptions) readFile(cmd *cobra.Command, env gateway.Environment) ([]gateway.Upstream, error) {
	if o.config == stdin || o.config == "" {
		return nil, errors.New("--config needs a file's name; standard input is for the MCP client")
	}
	name, r, err := openFile(cmd, o.config)
	if err != nil {
		return nil, err
	}
	f, err := input.ReadFile(name, r)
	if err = errors.Join(err, r.Close()); err != nil {
		return nil, err
	}
	return env.Read(f)
}
