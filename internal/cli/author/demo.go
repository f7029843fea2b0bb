package author

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/cli/cases"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/demo"
	"github.com/precept-graph/precept/internal/cli/keyfile"
	"github.com/precept-graph/precept/internal/cli/network"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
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
	cmd.Flags().StringVar(&address, "listen", "", "serve on this `host:port` (default "+precept.DefaultServer+" in a terminal)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		examples, err := showExamples(cmd.Context(), cmd.OutOrStdout())
		if err != nil {
			return err
		}
		if address == "" && !isTerminal(os.Stdout) { // in a script, the command must end
			return show.Lines(cmd.OutOrStdout(), "For the console, and to ask these packs your own questions: precept demo --listen "+precept.DefaultServer)
		}
		return serveExamples(cmd, cmp.Or(address, precept.DefaultServer), examples)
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
			lines = slices.Concat(lines, []string{"# " + r.Name}, show.Answer(r.Response), []string{""})
		}
		if err := show.Lines(out, lines...); err != nil {
			return nil, err
		}
		examples = append(examples, example{name, results[0].Response.GetTrace()})
	}
	return examples, nil
}

func serveExamples(cmd *cobra.Command, address string, examples []example) (err error) {
	ctx, stop := command.UntilSignal(cmd.Context())
	defer stop()
	l, err := network.Listen("--listen", address)
	if err != nil {
		return err
	}
	network.WarnOfPlaintext(cmd, l, "put a TLS proxy in front")
	defer func() { _ = l.Close() }() // for a start that fails; otherwise Serve has closed it
	var tenants []server.Tenant
	var lines []string
	for _, e := range examples {
		var t *tenant.Tenant
		var token string
		if t, token, err = demo.Open(ctx, e.name, tenant.Options{Clock: time.Now, HashKey: keyfile.Hash(cmd)}); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, t.Close()) }()
		var request []byte
		if request, err = e.request(ctx, t); err != nil {
			return err
		}
		tenants = append(tenants, t)
		lines = append(lines, "Try "+e.name+":", fmt.Sprintf("  export PRECEPT_SERVER=%s PRECEPT_TOKEN=%s", l.Addr(), token),
			"  echo "+shellWord(string(request))+" | precept check -", "")
	}
	lines = append(lines, "Open the console at http://"+l.Addr().String()+"/console/ and sign in with a token from above.",
		"Those of refunds, crm and kyc each have a made-up month of business. Ctrl-C ends it all.")
	if err := show.Lines(cmd.OutOrStdout(), append(lines, "listening on "+l.Addr().String())...); err != nil {
		return err
	}
	return server.Options{Plaintext: true}.Serve(ctx, l, tenants...) // its tokens guard nothing real
}

// An example is a pack in the binary, with the trace of its first worked decision.
type example struct {
	name       string
	firstTrace *preceptv1.Trace
}

// request returns the first worked request as a line for precept check.
// The trace has the arguments without quotes, so the schema says which of them are strings.
func (e example) request(ctx context.Context, t *tenant.Tenant) ([]byte, error) {
	s, err := t.Schema(ctx)
	if err != nil {
		return nil, err
	}
	args := map[string]any{}
	for _, claim := range e.firstTrace.GetClaims() {
		args[claim.GetName()] = claim.GetValue()
		if action := s.Actions[e.firstTrace.GetAction()]; action != nil && isUnquotedInJSON(action.Args.Field(claim.GetName())) {
			args[claim.GetName()] = jsontext.Value(claim.GetValue())
		}
	}
	return json.Marshal(map[string]any{
		"action": e.firstTrace.GetAction(), "args": args, "principal": e.firstTrace.GetPrincipal(),
		"dry_run": true, "at": e.firstTrace.GetNow().AsTime(),
	}, json.Deterministic(true))
}

func isUnquotedInJSON(arg *schema.Field) bool {
	return arg != nil && slices.Contains([]schema.Kind{schema.Bool, schema.Int, schema.List, schema.Map, schema.Record}, arg.Type.Kind)
}
