package operator

import (
	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func keysCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "keys", Short: "Print the public keys of permits and webhooks as a JWKS, or rotate them", Args: cobra.NoArgs}
	cmd.AddCommand(rotateCommand())
	return remote.Call[*preceptv1.GetKeysResponse]{
		Send:   remote.Sending(remote.Client.GetKeys, &preceptv1.GetKeysRequest{}),
		Format: func(res *preceptv1.GetKeysResponse) []string { return []string{res.GetJwksJson()} },
	}.Command(cmd)
}

func rotateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rotate", Short: "Make every replica sign with a new key", Args: cobra.NoArgs}
	req := &preceptv1.RotateKeysRequest{}
	cmd.Flags().BoolVar(&req.VoidPermits, "void-permits", false, "withdraw the old keys at once, so that no permit that they signed can be redeemed")
	return remote.Call[*preceptv1.RotateKeysResponse]{
		Send: remote.Sending(remote.Client.RotateKeys, req),
		Format: func(res *preceptv1.RotateKeysResponse) []string {
			if req.GetVoidPermits() {
				return show.Written(res, "rotated the keys, and made their permits void")
			}
			return show.Written(res, "rotated the keys")
		},
	}.Command(cmd)
}
