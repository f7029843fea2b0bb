package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// addressFlags adds an address's flag and --remove, and asks for exactly one: the API takes no address for a removal.
func addressFlags(cmd *cobra.Command, address *string, name, usage string) {
	cmd.Flags().StringVar(address, name, "", usage+": https, or http on loopback")
	remove := cmd.Flags().Bool("remove", false, "remove it")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *remove == (*address != "") {
			return fmt.Errorf("give one of --%s and --remove", name)
		}
		return nil
	}
}

func setOrRemoved(address string) string {
	if address == "" {
		return "removed"
	}
	return "set"
}

func issuerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "issuer ISSUER (--jwks-url URL --audience AUD [--principal-claim CLAIM] | --remove)",
		Short:   "Trust an OIDC provider, or stop trusting it",
		Long:    "Trust an OIDC provider, or stop trusting it. Its tokens have no rights until `precept grant --oidc-issuer` gives some.",
		Example: `  precept issuer https://login.example.com --jwks-url https://login.example.com/keys --audience precept-prod`,
		Args:    oneArgument(`the "iss" of the provider's tokens`),
	}
	i := &preceptv1.Issuer{}
	addressFlags(cmd, &i.JwksUrl, "jwks-url", "the `URL` of its keys")
	cmd.Flags().StringVar(&i.Audience, "audience", "", "the `aud` that its tokens must have; give each tenant its own")
	cmd.Flags().StringVar(&i.PrincipalClaim, "principal-claim", "", "the `claim` with a reviewer's id as a principal, so that they cannot approve what was asked for them")
	return call[*preceptv1.SetIssuerResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, args []string) (*preceptv1.SetIssuerResponse, error) {
			i.Issuer = args[0]
			return preceptv1.NewAccessServiceClient(conn).SetIssuer(ctx, &preceptv1.SetIssuerRequest{Issuer: i})
		},
		tell: func(res *preceptv1.SetIssuerResponse) []string {
			return written(res, setOrRemoved(i.GetJwksUrl())+" the issuer "+i.GetIssuer())
		},
	}.command(cmd)
}

func webhookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "webhook NAME (--url URL | --remove)",
		Short:   "Set or remove an address to which signed events are sent",
		Example: `  precept webhook on-call --url https://hooks.example.com/precept --event floor,denials`,
		Args:    oneArgument("the webhook's name"),
	}
	w := &preceptv1.Webhook{}
	addressFlags(cmd, &w.Url, "url", "the `URL` to post to")
	cmd.Flags().StringSliceVar(&w.Events, "event", nil, "the `events` to send: review, floor, denials (default: all)")
	cmd.Flags().Uint32Var(&w.Burst, "burst", 0, "this `many` denials of one agent make a burst (default 10)")
	durationFlag(cmd, &w.BurstWindow, "burst-window", "the `duration` within which they must come, at most 1h (default 1m)")
	return call[*preceptv1.SetWebhookResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, args []string) (*preceptv1.SetWebhookResponse, error) {
			w.Name = args[0]
			return preceptv1.NewAccessServiceClient(conn).SetWebhook(ctx, &preceptv1.SetWebhookRequest{Webhook: w})
		},
		tell: func(res *preceptv1.SetWebhookResponse) []string {
			return written(res, setOrRemoved(w.GetUrl())+" the webhook "+w.GetName())
		},
	}.command(cmd)
}
