package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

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
		Args:    arguments(1, 2, "a decision's id, and perhaps the file to write"),
	}
	server := remoteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := refuseBlanks(cmd, args); err != nil {
			return err
		}
		return server.with(func(conn grpc.ClientConnInterface) error {
			res, err := preceptv1.NewProofServiceClient(conn).ExportDecision(cmd.Context(), &preceptv1.ExportDecisionRequest{DecisionId: args[0]})
			if err != nil {
				return err
			}
			write := func(w io.Writer) error {
				_, err := w.Write(res.GetBundle())
				return err
			}
			path, report := append(args, "decision-"+args[0]+".json")[1], cmd.OutOrStdout() // a server may not choose where files go
			if path == "-" {
				path, report, err = "the bundle", cmd.ErrOrStderr(), write(cmd.OutOrStdout())
			} else {
				err = writeWhole(path, write)
			}
			if err != nil {
				return err
			}
			return show.Lines(report, "wrote "+path, describeContents(res.GetContents()))
		})
	}
	return cmd
}

func describeContents(c *preceptv1.BundleContents) string {
	count := func(n uint32, noun string) string { return show.Count(uint64(n), noun) }
	return fmt.Sprintf("it holds the decision, %s, %s from %s, %s, %s and %s", count(c.GetPacks(), "pack"), count(c.GetFacts(), "fact"),
		count(c.GetLoads(), "load"), count(c.GetDecisions(), "earlier decision"), count(c.GetOutcomes(), "outcome"), count(c.GetPersonalValues(), "personal value"))
}

// An opened is a bundle that has been checked and replayed.
type opened struct {
	*evidence.Bundle
	replay  *preceptv1.ReplayDecisionResponse
	trusted bool // its key came from elsewhere
}

func openBundle(cmd *cobra.Command, path string, keys checkpoint.Keys) (b opened, err error) {
	name, from := "standard input", cmd.InOrStdin()
	if path != "-" {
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
	b.trusted = len(keys) > 0
	return b, err
}

// caveat says what a bundle that was checked against no key leaves open.
func (b opened) caveat() []string {
	if b.trusted {
		return nil
	}
	return []string{"who made it is not proved: anyone can sign a bundle. Give --signer the log's key, from a copy that you trust. It names:", "  " + b.Signer}
}

// orBundle lets a command that takes a decision's id take the file of an evidence bundle too, and then need no server.
func orBundle(cmd *cobra.Command, tell func(*cobra.Command, *preceptv1.ReplayDecisionResponse) error) *cobra.Command {
	signers, online := signerFlag(cmd), cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		keys, err := signers()
		if _, missing := os.Stat(args[0]); err != nil {
			return err
		} else if missing != nil && args[0] != "-" && !strings.ContainsAny(args[0], `./\`) && len(keys) == 0 {
			return online(cmd, args)
		}
		b, err := openBundle(cmd, args[0], keys)
		if err != nil {
			return err
		}
		return cmp.Or(tell(cmd, b.replay), show.Lines(cmd.ErrOrStderr(), b.caveat()...))
	}
	return cmd
}
