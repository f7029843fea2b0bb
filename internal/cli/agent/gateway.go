package agent

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/clients/gateway"
	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/network"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
)

const defaultGatewayAddress = "127.0.0.1:7451"

type gatewayOptions struct {
	gateway.Options
	server    *remote.Server
	upstreams *upstreamOptions
	tls       *network.ServerTLS
	useHTTP   bool
	address   string
	timeout   time.Duration
}

func gatewayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gateway " + upstreamUsage,
		Short: "Stand in front of MCP servers, and pass on only the calls that are allowed",
		Long: `Serve MCP on standard input and output as the agent of PRECEPT_TOKEN, or with --http as the agent of
each request's bearer token. With PRECEPT_EXECUTOR_TOKEN it redeems permits and reports outcomes.
It asks the host's user for confirmations, given a confirmer's token: on standard input and output that
one or PRECEPT_CONFIRMER_TOKEN, and over HTTP only one that the host sends as Precept-Confirmer.`,
		Example: "  precept gateway -- npx -y @modelcontextprotocol/server-filesystem /srv/notes\n  precept gateway --http --config servers.json",
	}
	o := &gatewayOptions{server: remote.Flags(cmd), upstreams: upstreamFlags(cmd), tls: network.ServerTLSFlags(cmd)}
	cmd.Flags().BoolVar(&o.useHTTP, "http", false, "serve streamable HTTP at "+gateway.Path+"; --listen implies it")
	cmd.Flags().StringVar(&o.address, "listen", defaultGatewayAddress, "serve HTTP on this `host:port`")
	cmd.Flags().StringVar(&o.Principal, "principal", "", "the `node` that the calls are for, if the token may name one")
	cmd.Flags().BoolVar(&o.HideClosed, "hide-closed", false, "do not list a tool whose options are all closed; the agent's grant needs --options")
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
	configs, err := o.upstreams.read(cmd, args, o.server.Token)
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
	ctx, stop := command.UntilSignal(cmd.Context())
	defer stop()
	upstreams, err := gateway.Connect(ctx, configs)
	if err != nil {
		return err
	}
	defer upstreams.Close()
	o.Secret = strings.TrimSpace(cmp.Or(config.ConfirmerToken, config.ExecutorToken))
	g := gateway.New(upstreams, o.Options)
	if l == nil {
		return g.ServeOne(ctx, &mcp.StdioTransport{})
	}
	if err := show.Lines(cmd.OutOrStdout(), "listening on "+scheme+l.Addr().String()+gateway.Path); err != nil {
		return err
	}
	return g.Serve(ctx, l)
}

func (o *gatewayOptions) config(cmd *cobra.Command) (precept.Config, error) {
	config, err := o.server.Config()
	config.Timeout = o.timeout
	config.ConfirmerToken = os.Getenv("PRECEPT_CONFIRMER_TOKEN")
	o.useHTTP = o.useHTTP || cmd.Flags().Changed("listen")
	switch {
	case err != nil:
	case o.Wait < 0 || o.timeout <= 0:
		err = errors.New("--wait may not be negative, and --timeout must be above zero; write them like 30s")
	case o.useHTTP && cmd.Flags().Changed("token"):
		err = errors.New("over HTTP each request brings its agent's token; leave out --token")
	case o.useHTTP && config.ConfirmerToken != "":
		err = errors.New("over HTTP each host brings its confirmer's token, in the header " + gateway.ConfirmerHeader + "; unset PRECEPT_CONFIRMER_TOKEN")
	case o.useHTTP:
		config.Token = ""
	case config.Token == "":
		err = errors.New("there is no token; set PRECEPT_TOKEN to an agent's, from `precept grant`")
	}
	return config, err
}

// listen returns no listener for stdio.
func (o *gatewayOptions) listen(cmd *cobra.Command) (_ net.Listener, scheme string, _ error) {
	useTLS, err := o.tls.Load(cmd)
	if useTLS && !o.useHTTP {
		return nil, "", errors.New("--tls-cert, --tls-key and --tls-client-ca are for HTTP; add --http, or leave them out")
	} else if err != nil || !o.useHTTP {
		return nil, "", err
	}
	l, err := network.Listen("--listen", o.address)
	if err != nil {
		return nil, "", err
	} else if !useTLS {
		network.WarnOfPlaintext(cmd, l, "give --tls-cert and --tls-key")
		return l, "http://", nil
	}
	current := func(*tls.ClientHelloInfo) (*tls.Config, error) { return o.tls.Current(), nil }
	return tls.NewListener(l, &tls.Config{GetConfigForClient: current}), "https://", nil
}
