package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/precept-graph/precept/internal/cli/cases"
	"github.com/precept-graph/precept/internal/cli/demo"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/seed"
	"github.com/precept-graph/precept/server"
)

func demoCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "demo [--listen ADDR]",
		Short: "Show worked decisions on the example packs, and the console with a month of them",
		Long: "Show worked decisions on the example packs. In a terminal, or with --listen, go on to serve the packs\n" +
			"from memory, a tenant each, with the console and a made-up month of business.",
		Args: cobra.NoArgs,
	}
	cmd.Flags().StringVar(&address, "listen", "", "serve on this `host:port` (default "+defaultAddress+" in a terminal)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		examples, err := showExamples(cmd.Context(), cmd.OutOrStdout())
		if err != nil {
			return err
		}
		if address == "" && !term.IsTerminal(int(os.Stdout.Fd())) { // a script must get its turn again
			return show.Lines(cmd.OutOrStdout(), "For the console, and to ask these packs your own questions: precept demo --listen "+defaultAddress)
		}
		return serveExamples(cmd, cmp.Or(address, defaultAddress), examples)
	}
	return cmd
}

func showExamples(ctx context.Context, out io.Writer) (examples []example, err error) {
	for _, name := range seed.Names() {
		results, err := cases.Run(ctx, seed.Pack(name), "demo.yaml")
		if err != nil {
			return nil, fmt.Errorf("the example pack %s: %w", name, err)
		} else if len(results) == 0 {
			return nil, fmt.Errorf("the example pack %s has no cases in cases/demo.yaml", name)
		}
		lines := []string{"━━ " + name + " ━━", ""}
		for _, r := range results {
			if r.Problem != "" {
				return nil, fmt.Errorf("the example pack %s: %s", name, caseProblem(r))
			}
			lines = append(append(append(lines, "# "+r.Name), show.Answer(r.Response)...), "")
		}
		if err := show.Lines(out, lines...); err != nil {
			return nil, err
		}
		examples = append(examples, example{name, results[0].Response.GetTrace()})
	}
	return examples, nil
}

func serveExamples(cmd *cobra.Command, address string, examples []example) (err error) {
	ctx, stop := untilSignal(cmd.Context())
	defer stop()
	l, err := listen("--listen", address)
	if err != nil {
		return err
	}
	warnOfPlaintext(cmd, l, "put a TLS proxy in front")
	defer func() { _ = l.Close() }() // for a start that fails; otherwise Serve has closed it
	var tenants []server.Tenant
	var lines []string
	for _, e := range examples {
		var t *tenant.Tenant
		var token string
		if t, token, err = demo.Open(ctx, e.name, tenant.Options{Clock: time.Now, HashKey: hashKey(cmd)}); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, t.Close()) }()
		invitation, inviteErr := e.invite(token, l.Addr())
		if inviteErr != nil {
			return inviteErr
		}
		tenants, lines = append(tenants, t), append(lines, invitation...)
	}
	lines = append(lines, "Open the console at http://"+l.Addr().String()+"/console/ and sign in with a token from above.",
		"Those of refunds, crm and kyc each have a made-up month of business. Ctrl-C ends it all.")
	if err := show.Lines(cmd.OutOrStdout(), append(lines, "listening on "+l.Addr().String())...); err != nil {
		return err
	}
	return server.Options{Plaintext: true}.Serve(ctx, l, tenants...) // its tokens guard nothing real
}
