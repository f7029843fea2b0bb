package operator

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// addressFlags adds a flag for an address, and --remove. It requires exactly one of them, since to the API an empty address means removal.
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
		Args:    command.OneArgument(`the "iss" of the provider's tokens`),
	}
	issuer := &preceptv1.Issuer{}
	addressFlags(cmd, &issuer.JwksUrl, "jwks-url", "the `URL` of its keys")
	cmd.Flags().StringVar(&issuer.Audience, "audience", "", "the `aud` that its tokens must have; give each tenant its own")
	cmd.Flags().StringVar(&issuer.PrincipalClaim, "principal-claim", "", "the `claim` with a reviewer's id as a principal, so that they cannot approve what was asked for them")
	send := remote.Sending(remote.Client.SetIssuer, &preceptv1.SetIssuerRequest{Issuer: issuer}, &issuer.Issuer)
	return remote.Command(cmd, send, func(res *preceptv1.SetIssuerResponse) []string {
		return show.Written(res, setOrRemoved(issuer.GetJwksUrl())+" the issuer "+issuer.GetIssuer())
	})
}

func keysCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "keys", Short: "Print the public keys of permits and webhooks as a JWKS, or rotate them", Args: cobra.NoArgs}
	cmd.AddCommand(rotateCommand())
	send := remote.Sending(remote.Client.GetKeys, &preceptv1.GetKeysRequest{})
	return remote.Command(cmd, send, func(res *preceptv1.GetKeysResponse) []string { return []string{res.GetJwksJson()} })
}

func rotateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rotate", Short: "Make every replica sign with a new key", Args: cobra.NoArgs}
	req := &preceptv1.RotateKeysRequest{}
	cmd.Flags().BoolVar(&req.VoidPermits, "void-permits", false, "withdraw the old keys at once, so that no permit that they signed can be redeemed")
	send := remote.Sending(remote.Client.RotateKeys, req)
	return remote.Command(cmd, send, func(res *preceptv1.RotateKeysResponse) []string {
		if req.GetVoidPermits() {
			return show.Written(res, "rotated the keys, and made their permits void")
		}
		return show.Written(res, "rotated the keys")
	})
}
