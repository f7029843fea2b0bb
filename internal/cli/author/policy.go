package author

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func policyCommand() *cobra.Command {
	return command.Parent(&cobra.Command{Use: "policy", Short: "List, show and compare policy versions, and approve changes to them"},
		listPoliciesCommand(), showPolicyCommand(), diffCommand(), requireApprovalCommand(), proposalsCommand(),
		answerProposalCommand("approve", "Approve another person's proposal, which makes its change"),
		answerProposalCommand("reject", "Reject a proposal, or withdraw your own"))
}

func listPoliciesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List every version of every policy", Args: cobra.NoArgs}
	return remote.Command(cmd, remote.Sending(remote.Client.ListPolicies, &preceptv1.ListPoliciesRequest{}), show.Policies)
}

func showPolicyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show POLICY", Short: "Print a version as a policy file that stands alone", Args: command.OneArgument("the policy's name")}
	version := cmd.Flags().Uint32("version", 0, "the version's `number` (default: the highest)")
	send := func(ctx context.Context, client remote.Client, args []string) (*preceptv1.PolicyVersion, error) {
		res, err := client.ListPolicies(ctx, &preceptv1.ListPoliciesRequest{})
		if err != nil {
			return nil, err
		}
		var names []string
		for _, v := range res.GetVersions() {
			names = append(names, v.GetPolicy())
			if v.GetPolicy() == args[0] && (*version == 0 || v.GetVersion() == *version) {
				return v, nil
			}
		}
		if slices.Contains(names, args[0]) {
			return nil, fmt.Errorf("%s has no version %d; precept policy list has those that it has", args[0], *version)
		}
		return nil, fmt.Errorf("there is no policy %s%s", input.Quote(args[0]), input.Hint(args[0], names))
	}
	return remote.Command(cmd, send, func(v *preceptv1.PolicyVersion) []string { return show.Text(v.GetYaml()) })
}

func requireApprovalCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "require-approval [on|off]",
		Short: "Require that a second person approves each change to the schema, a policy or a map",
		Long: `Require that a second person approves each change to the schema, a policy or a map. It then also takes two to observe
an action, to grant the role reviewer, author or admin, to set an OIDC provider, and to turn this off. So grant a second
author first. An admin who is left alone can start the server with --approval-off.`,
		Args: command.Arguments(0, 1, "on, which is the default, or off"),
	}
	req := &preceptv1.SetPolicyApprovalRequest{}
	send := func(ctx context.Context, client remote.Client, args []string) (*preceptv1.SetPolicyApprovalResponse, error) {
		req.Required = len(args) == 0 || args[0] == "on"
		if !req.GetRequired() && args[0] != "off" {
			return nil, fmt.Errorf("%s is neither on nor off", input.Quote(args[0]))
		}
		return client.SetPolicyApproval(ctx, req)
	}
	return remote.Command(cmd, send, func(res *preceptv1.SetPolicyApprovalResponse) []string {
		if req.GetRequired() {
			return []string{fmt.Sprint("changes need a second person's approval, revision ", res.GetRevision())}
		}
		if res.GetProposalId() != "" {
			return show.OnlyProposed(res.GetProposalId())
		}
		return []string{fmt.Sprint("changes need no approval, revision ", res.GetRevision())}
	})
}

func proposalsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "proposals [ID]", Short: "List the open proposals, or show all that one changes"}
	cmd.Args = command.Arguments(0, 1, "at most a proposal's id")
	all := cmd.Flags().Bool("all", false, "list the last 100 that were answered too")
	var hasID bool
	send := func(ctx context.Context, client remote.Client, args []string) (*preceptv1.ListPoliciesResponse, error) {
		res, err := client.ListPolicies(ctx, &preceptv1.ListPoliciesRequest{})
		hasID = len(args) > 0
		if err != nil {
			return nil, err
		}
		res.Versions = nil
		res.Proposals = slices.DeleteFunc(res.Proposals, func(p *preceptv1.Proposal) bool {
			return hasID && p.GetProposalId() != args[0] || !hasID && !*all && p.GetStatus() != "open"
		})
		if hasID && len(res.GetProposals()) == 0 {
			return nil, fmt.Errorf("there is no proposal %s; precept policy proposals --all lists them", input.Quote(args[0]))
		}
		return res, nil
	}
	return remote.Command(cmd, send, func(res *preceptv1.ListPoliciesResponse) []string {
		if hasID {
			return show.FullProposal(res.GetProposals()[0])
		}
		return show.Proposals(res)
	})
}

func answerProposalCommand(verb, short string) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " ID", Short: short, Args: command.OneArgument("the proposal's id")}
	req := &preceptv1.AnswerProposalRequest{Approve: verb == "approve", Reject: verb == "reject"}
	cmd.Flags().StringVar(&req.Note, "note", "", "a `text` that says why; it is kept until it is erased")
	send := remote.Sending(remote.Client.AnswerProposal, req, &req.ProposalId)
	return remote.Command(cmd, send, func(res *preceptv1.AnswerProposalResponse) []string { return show.Proposal(res.GetProposal()) })
}

func observeCommand() *cobra.Command {
	return modeCommand(&preceptv1.SetModeRequest{Observe: true}, "observing", &cobra.Command{
		Use:     "observe ACTION... | --all",
		Short:   "Let actions run whatever their ordinary rules say, and record their true verdicts",
		Long:    "Let actions run whatever their ordinary rules say, and record their true verdicts. Floors, grants and kill switches still stop them.",
		Example: "  precept observe refund.issue --reason \"first week\"\n  precept decisions --observed",
	})
}

func enforceCommand() *cobra.Command {
	return modeCommand(&preceptv1.SetModeRequest{}, "enforcing", &cobra.Command{
		Use:   "enforce ACTION... | --all",
		Short: "Enforce the verdicts on actions that were observed",
	})
}

func modeCommand(req *preceptv1.SetModeRequest, verb string, cmd *cobra.Command) *cobra.Command {
	all := cmd.Flags().Bool("all", false, "every action that the schema has now")
	cmd.Flags().StringVar(&req.Reason, "reason", "", "a `text` for the log")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *all == (len(args) > 0) {
			return fmt.Errorf("%s takes the names of actions, or --all", cmd.CommandPath())
		}
		return nil
	}
	send := func(ctx context.Context, client remote.Client, args []string) (*preceptv1.SetModeResponse, error) {
		req.Actions = args
		if *all {
			caller, err := client.WhoAmI(ctx, &preceptv1.WhoAmIRequest{})
			if err != nil {
				return nil, err
			}
			req.Actions = caller.GetActions()
		}
		return client.SetMode(ctx, req)
	}
	return remote.Command(cmd, send, func(res *preceptv1.SetModeResponse) []string {
		return show.Written(res, verb+" "+strings.Join(req.GetActions(), ", "))
	})
}
