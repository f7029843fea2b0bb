package operator

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// scopeFlags adds the flags that say what an agent may propose.
func scopeFlags(cmd *cobra.Command, actions, effects, entities *[]string, dryRuns, options *bool) {
	cmd.Flags().StringSliceVar(actions, "action", nil, "the `actions` that the agent may propose, or * for all")
	cmd.Flags().StringSliceVar(effects, "effect", nil, "or all actions with these `effects`: read, reversible, irreversible")
	cmd.Flags().StringSliceVar(entities, "entity", nil, "the only `nodes` that its arguments may name, such as Order/1001 or Order/*")
	cmd.Flags().BoolVar(dryRuns, "dry-runs", false, "the agent may make dry runs")
	cmd.Flags().BoolVar(options, "options", false, "the agent may list what is open for its principal, with the limits")
}

func grantCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "grant NAME --role ROLE",
		Short: "Make a token, or give rights to an OIDC provider's tokens",
		Long: `Make a token, and print it, this once, alone on stdout. With --oidc-issuer, give the
rights to that provider's tokens instead. A list takes commas, or its flag again.`,
		Example: `  AGENT=$(precept grant support-bot --role agent --action refund.issue --principal '*')
  precept grant dana --role reviewer --group finance --ttl 30d`,
		Args: command.OneArgument("the name of whom it identifies"),
	}
	g, oidc := &preceptv1.Grant{}, &preceptv1.OidcMatch{}
	req := &preceptv1.CreateGrantRequest{Grant: g}
	flags := cmd.Flags()
	flags.StringSliceVar(&g.Roles, "role", nil, "its `roles`: agent, executor, confirmer, ingester, author, reviewer, analyst, admin")
	scopeFlags(cmd, &g.Actions, &g.Effects, &g.Entities, &g.DryRun, &g.Options)
	flags.StringVar(&g.Principal, "principal", "", "the `node` that an agent acts for (* lets it name any), or that a reviewer, an author or an admin is")
	flags.StringSliceVar(&g.Sources, "source", nil, "the `sources` that an ingester may speak for")
	flags.StringSliceVar(&g.Groups, "group", nil, "the `groups` that a reviewer is in")
	command.DurationFlag(cmd, &req.Ttl, "ttl", "end it after this `duration`, such as 12h or 30d (default: never)")
	flags.BoolVar(&req.Replace, "replace", false, "end the grant that has this name, if there is one")
	flags.StringVar(&oidc.Issuer, "oidc-issuer", "", "the trusted `issuer` whose tokens get the rights")
	flags.StringVar(&oidc.Claim, "oidc-claim", "", "the `claim` that picks those tokens (default sub)")
	flags.StringVar(&oidc.Value, "oidc-value", "", "the `value` that the claim must have or hold")
	flags.StringVar(&g.SlackUser, "slack-user", "", "make no token, and let the Slack user with this member `id` answer cases")
	flags.StringVar(&g.SameAs, "same-as", "", "the `person` whom that Slack user is: the name of their grant, or ISSUER|SUB")
	return remote.Call[*preceptv1.CreateGrantResponse]{
		Send: func(ctx context.Context, client remote.Client, args []string) (*preceptv1.CreateGrantResponse, error) {
			g.Name = args[0]
			if proto.Size(oidc) > 0 {
				g.Oidc = oidc
				if oidc.GetIssuer() == "" || oidc.GetValue() == "" {
					return nil, errors.New("an OIDC grant needs both --oidc-issuer and --oidc-value")
				}
			}
			return client.CreateGrant(ctx, req)
		},
		Format: func(res *preceptv1.CreateGrantResponse) []string {
			if res.GetProposalId() != "" {
				return show.ProposedGrant(res.GetGrant(), res.GetProposalId())
			}
			return show.Granted(res.GetGrant())
		},
		Secret: (*preceptv1.CreateGrantResponse).GetToken,
	}.Command(cmd)
}

func taskCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "task [ID]",
		Short: "Make a short-lived credential for one task, or hand one on",
		Long: `Make a token for one task and principal, with no more than the caller's own rights, and print it,
this once, alone on stdout. With a task credential as the caller's token, hand that one on:
whatever is left out then stays as it was. The task's id is random unless given.`,
		Example: `  TASK=$(precept task ticket-88 --principal Customer/7 --action refund.issue --entity Order/1001)`,
		Args:    command.Arguments(0, 1, "at most one argument, the task's id"),
	}
	req := &preceptv1.CreateTaskCredentialRequest{}
	scopeFlags(cmd, &req.Actions, &req.Effects, &req.Entities, &req.DryRun, &req.Options)
	cmd.Flags().StringVar(&req.Principal, "principal", "", "the `node` that the agent acts for throughout")
	cmd.Flags().StringVar(&req.Agent, "agent", "", "for an admin: the `name` of the agent whose grant it is made from")
	command.DurationFlag(cmd, &req.Ttl, "ttl", "end it after this `duration`, at most 24h (default 15m)")
	return remote.Call[*preceptv1.CreateTaskCredentialResponse]{
		Send:   remote.Sending(remote.Client.CreateTaskCredential, req, &req.Task),
		Format: func(res *preceptv1.CreateTaskCredentialResponse) []string { return show.Granted(res.GetGrant()) },
		Secret: (*preceptv1.CreateTaskCredentialResponse).GetToken,
	}.Command(cmd)
}

func revokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke NAME|ID",
		Short: "End a grant, a task credential or a person's sessions",
		Long: "End a grant or a task credential, and all that were made from it. A number is an id, as `precept access` lists them,\n" +
			"and may be a session's. ISSUER|SUB ends all of that person's sessions.",
		Args: command.OneArgument("a grant's name or id"),
	}
	req := &preceptv1.RevokeGrantRequest{}
	cmd.Flags().StringVar(&req.Reason, "reason", "", "a `text` for the log")
	cmd.Flags().BoolVar(&req.SessionsOnly, "sessions", false, "end only the sessions of the grant that is named")
	send := func(ctx context.Context, client remote.Client, args []string) (*preceptv1.RevokeGrantResponse, error) {
		if id, err := strconv.ParseUint(args[0], 10, 64); err == nil && id > 0 {
			req.Id = id
		} else {
			req.Name = args[0]
		}
		return client.RevokeGrant(ctx, req)
	}
	return remote.Command(cmd, send, func(res *preceptv1.RevokeGrantResponse) []string {
		if res.GetGrant().GetId() == 0 {
			return show.RevokedSessions(res)
		}
		return show.Written(res, fmt.Sprintf("revoked %s, and all that was made from it", show.Holder(res.GetGrant())))
	})
}

func accessCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "access", Short: "List the grants, sessions, stops, issuers and webhooks that are in force", Args: cobra.NoArgs}
	return remote.Command(cmd, remote.Sending(remote.Client.GetAccess, &preceptv1.GetAccessRequest{}), show.Access)
}

func whoamiCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "whoami", Short: "Show whom the token identifies, and its rights", Args: cobra.NoArgs}
	return remote.Command(cmd, remote.Sending(remote.Client.WhoAmI, &preceptv1.WhoAmIRequest{}), show.Caller)
}
