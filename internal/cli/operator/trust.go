package operator

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/access/signin"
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
		Use:   "issuer ISSUER (--client-id ID | --jwks-url URL --audience AUD | --remove)",
		Short: "Trust an OIDC provider, or stop trusting it",
		Long: "Trust an OIDC provider, or stop trusting it. With --client-id, people can sign in through it.\n" +
			"They and its tokens have no rights until `precept grant --oidc-issuer` gives some.",
		Example: `  precept issuer https://login.example.com --client-id precept
  precept issuer https://login.example.com --jwks-url https://login.example.com/keys --audience precept-prod`,
		Args: command.OneArgument(`the "iss" of the provider's tokens`),
	}
	issuer, flags := &preceptv1.Issuer{}, cmd.Flags()
	flags.StringVar(&issuer.ClientId, "client-id", "", "Precept's client `id` at the provider; the rest is found by discovery")
	flags.StringVar(&issuer.SecretName, "secret-name", "", "for a confidential client: the `NAME` in the server's variable PRECEPT_OIDC_SECRET_NAME")
	flags.StringSliceVar(&issuer.Scopes, "scope", nil, "the `scopes` to ask for beside openid (default: those of profile, email and groups that it has)")
	flags.StringVar(&issuer.JwksUrl, "jwks-url", "", "the `URL` of its keys: https, or http on loopback")
	flags.StringVar(&issuer.Audience, "audience", "", "the `aud` that its tokens must have; give each tenant its own (default: the client id)")
	flags.StringVar(&issuer.PrincipalClaim, "principal-claim", "", "the `claim` with a reviewer's id as a principal, so that they cannot approve what was asked for them")
	remove := flags.Bool("remove", false, "remove it")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *remove == (issuer.GetJwksUrl()+issuer.GetClientId() != "") { // to the API, having neither means removal
			return errors.New("give one of --jwks-url and --remove, or give --client-id")
		}
		return nil
	}
	send := remote.Sending(remote.Client.SetIssuer, &preceptv1.SetIssuerRequest{Issuer: issuer}, &issuer.Issuer)
	return remote.Command(cmd, send, func(res *preceptv1.SetIssuerResponse) []string {
		lines := show.Written(res, setOrRemoved(issuer.GetJwksUrl()+issuer.GetClientId())+" the issuer "+issuer.GetIssuer())
		if issuer.GetClientId() != "" {
			lines = append(lines, "At the provider, the client's redirect URI is this server's address with "+signin.CallbackPath(issuer.GetIssuer()))
		}
		return lines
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
