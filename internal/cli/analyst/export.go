package analyst

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/fileio"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/evidence"
	"github.com/precept-graph/precept/internal/engine/ledger/checkpoint"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export ID [FILE|-]",
		Short: "Write a decision as an evidence bundle, which verifies and replays with no server",
		Long: `Write a decision with the policies, facts and earlier decisions that it rests on, each with its proof,
to FILE or to decision-ID.json. The file holds the personal values that the decision used, and is readable only by you.`,
		Example: "  precept export 41-9f3c2ab1\n  precept verify decision-41-9f3c2ab1.json --signer log.key",
		Args:    command.Arguments(1, 2, "a decision's id, and perhaps the file to write"),
	}
	server := remote.Flags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := command.RefuseBlanks(cmd, args); err != nil {
			return err
		}
		return server.Connect(func(client remote.Client) error {
			res, err := client.ExportDecision(cmd.Context(), &preceptv1.ExportDecisionRequest{DecisionId: args[0]})
			if err != nil {
				return err
			}
			path := "decision-" + args[0] + ".json" // not from the response: a server may not choose where files go
			if len(args) > 1 {
				path = args[1]
			}
			report, err := fileio.WriteOutput(cmd, path, func(w io.Writer) error {
				_, err := w.Write(res.GetBundle())
				return err
			})
			if err != nil {
				return err
			}
			if path == fileio.Stdin {
				path = "the bundle"
			}
			return show.Lines(report, "wrote "+path, describeContents(res.GetContents()))
		})
	}
	return cmd
}

func describeContents(c *preceptv1.BundleContents) string {
	return fmt.Sprintf("it holds the decision, %s, %s from %s, %s, %s and %s", show.Count(c.GetPacks(), "pack"),
		show.Count(c.GetFacts(), "fact"), show.Count(c.GetLoads(), "load"), show.Count(c.GetDecisions(), "earlier decision"),
		show.Count(c.GetOutcomes(), "outcome"), show.Count(c.GetPersonalValues(), "personal value"))
}

// A checkedBundle is a bundle that has been checked and replayed.
type checkedBundle struct {
	*evidence.Bundle
	replay    *preceptv1.ReplayDecisionResponse
	isTrusted bool // it was checked against a key from --signer
}

func openBundle(cmd *cobra.Command, path string, keys checkpoint.Keys) (b checkedBundle, err error) {
	name, from := "standard input", cmd.InOrStdin()
	if path != fileio.Stdin {
		f, err := os.Open(path)
		if err != nil {
			return b, err
		}
		defer func() { _ = f.Close() }() // it is only read
		name, from = path, f
	}
	if b.Bundle, err = evidence.Open(name, from, keys); err == nil {
		b.replay, err = b.Replay(cmd.Context())
	}
	b.isTrusted = len(keys) > 0
	return b, err
}

// caveat says what is not proved about a bundle that was checked against no key.
func (b checkedBundle) caveat() []string {
	if b.isTrusted {
		return nil
	}
	const caveat = "who made it is not proved: anyone can sign a bundle. Give --signer the log's key, from a copy that you trust."
	return []string{caveat + " It names:", "  " + b.Signer}
}

// orBundle lets a command that takes a decision's id take the file of an evidence bundle instead, which needs no server.
func orBundle(cmd *cobra.Command, printReplay func(*preceptv1.ReplayDecisionResponse) error) *cobra.Command {
	readSigners := signerFlag(cmd)
	askServer := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		keys, err := readSigners()
		if err != nil {
			return err
		}
		_, statErr := os.Stat(args[0])
		if isID := statErr != nil && args[0] != fileio.Stdin && !strings.ContainsAny(args[0], `./\`); isID && len(keys) == 0 {
			return askServer(cmd, args)
		}
		b, err := openBundle(cmd, args[0], keys)
		if err != nil {
			return err
		}
		return cmp.Or(printReplay(b.replay), show.Lines(cmd.ErrOrStderr(), b.caveat()...))
	}
	return cmd
}
