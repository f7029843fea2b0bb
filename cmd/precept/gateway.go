package main

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/clients/gateway"
	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/internal/cli/show"
)

const gatewayAddress = "127.0.0.1:7451"

type gatewayOptions struct {
	gateway.Options
	remote      *remote
	upstreams   *upstreamOptions
	certificate *certificate
	http        bool
	address     string
	timeout     time.Duration
}

func gatewayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gateway " + upstreamUsage,
		Short: "Stand in front of MCP servers, and pass on only the calls that are allowed",
		Long: `Serve MCP on standard input and output as the agent of PRECEPT_TOKEN, or with --http as the agent of
each request's bearer token. With PRECEPT_EXECUTOR_TOKEN it redeems permits and reports outcomes.`,
		Example: "  precept gateway -- npx -y @modelcontextprotocol/server-filesystem /srv/notes\n  precept gateway --http --config servers.json",
	}
	o := &gatewayOptions{remote: remoteFlags(cmd), upstreams: upstreamFlags(cmd), certificate: certificateFlags(cmd)}
	cmd.Flags().BoolVar(&o.http, "http", false, "serve streamable HTTP at "+gateway.Path+"; --listen implies it")
	cmd.Flags().StringVar(&o.address, "listen", gatewayAddress, "serve HTTP on this `host:port`")
	cmd.Flags().StringVar(&o.Principal, "principal", "", "the `node` that the calls are for, if the token may name one")
	cmd.Flags().DurationVar(&o.Wait, "wait", 0, "hold a call this long for its review; keep it under the host's own timeout")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 10*time.Second, "how long Precept has to answer, retries included")
	cmd.RunE = o.run
	return cmd
}

func (o *gatewayOptions) run(cmd *cobra.Command, args []string) error {
	config, err := o.config(cmd)
	if err != nil {
		return err
	}
	configs, err := o.upstreams.read(cmd, args, o.remote.token)
	if err != nil {
		return err
	}
	if o.Client, err = precept.New(config); err != nil {
		return err
	}
	defer func() { _ = o.Client.Close() }() // every report has been answered
	l, scheme, err := o.listen(cmd)
	if err != nil {
		return err
	} else if l != nil {
		defer func() { _ = l.Close() }() // for a start that fails; otherwise Serve has closed it
	}
	if config.ExecutorToken == "" {
		cmd.PrintErrln("warning: PRECEPT_EXECUTOR_TOKEN is not set, so no permit is redeemed and no outcome reported")
	} else {
		o.Executor = o.Client.As(config.ExecutorToken)
	}
	ctx, stop := untilSignal(cmd.Context())
	defer stop()
	upstreams, err := gateway.Connect(ctx, configs)
	if err != nil {
		return err
	}
	defer upstreams.Close()
	return serveGateway(ctx, cmd, gateway.New(upstreams, o.Options), l, scheme)
}

func (o *gatewayOptions) config(cmd *cobra.Command) (precept.Config, error) {
	config, err := o.remote.config()
	config.Timeout = o.timeout
	switch o.http = o.http || cmd.Flags().Changed("listen"); {
	case err != nil:
	case o.Wait < 0 || o.timeout <= 0:
		err = errors.New("--wait may not be negative, and --timeout must be above zero; write them like 30s")
	case o.http && cmd.Flags().Changed("token"):
		err = errors.New("over HTTP each request brings its agent's token; leave out --token")
	case o.http:
		config.Token = ""
	case config.Token == "":
		err = errors.New("there is no token; set PRECEPT_TOKEN to an agent's, from `precept grant`")
	}
	return config, err
}

// listen returns no listener for stdio.
func (o *gatewayOptions) listen(cmd *cobra.Command) (_ net.Listener, scheme string, _ error) {
	secure, err := o.certificate.open(cmd)
	if secure && !o.http {
		return nil, "", errors.New("--tls-cert, --tls-key and --tls-client-ca are for HTTP; add --http, or leave them out")
	} else if err != nil || !o.http {
		return nil, "", err
	}
	l, err := listen("--listen", o.address)
	if err != nil {
		return nil, "", err
	} else if !secure {
		warnOfPlaintext(cmd, l, "give --tls-cert and --tls-key")
		return l, "http://", nil
	}
	current := func(*tls.ClientHelloInfo) (*tls.Config, error) { return o.certificate.current(), nil }
	return tls.NewListener(l, &tls.Config{GetConfigForClient: current}), "https://", nil
}

func serveGateway(ctx context.Context, cmd *cobra.Command, g *gateway.Gateway, l net.Listener, scheme string) error {
	if l == nil {
		return g.ServeOne(ctx, &mcp.StdioTransport{})
	} else if err := show.Lines(cmd.OutOrStdout(), "listening on "+scheme+l.Addr().String()+gateway.Path); err != nil {
		return err
	}
	return g.Serve(ctx, l)
}
