package analyst

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/ledger/checkpoint"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func checkpointCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checkpoint",
		Short: "Print the head of the log, signed",
		Long: `Print the head of the log as a signed checkpoint, in the C2SP format. Keep it where the
store's operator cannot change it: a later check against it shows any change to those entries.`,
		Example: "  precept checkpoint key > log.key\n  precept checkpoint > monday.checkpoint\n  precept verify --against monday.checkpoint --signer log.key",
		Args:    cobra.NoArgs,
	}
	getCheckpoint := remote.Sending(remote.Client.GetCheckpoint, &preceptv1.GetCheckpointRequest{})
	key := &cobra.Command{Use: "key", Short: "Print the public key that verifies this log's checkpoints and bundles", Args: cobra.NoArgs}
	cmd.AddCommand(remote.Command(key, getCheckpoint, func(res *preceptv1.GetCheckpointResponse) []string { return []string{res.GetSigner()} }))
	return remote.Command(cmd, getCheckpoint, func(res *preceptv1.GetCheckpointResponse) []string { return show.Text(res.GetCheckpoint()) })
}

// signerFlag adds --signer, and returns a function that reads its keys once the flags are parsed.
func signerFlag(cmd *cobra.Command) func() (checkpoint.Keys, error) {
	values := cmd.Flags().StringArray("signer", nil, "trust only this verifier `key`, or those in this file; may be repeated")
	return func() (keys checkpoint.Keys, _ error) {
		for _, key := range *values {
			if keys.Add(key) == nil {
				continue
			}
			text, err := readSignedText(key)
			if err != nil {
				return nil, fmt.Errorf("--signer %s is no verifier key, and no file of them: %w", input.Quote(key), err)
			}
			for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
				if err := keys.Add(line); err != nil && (len(keys) == 0 || line != "") {
					return nil, fmt.Errorf("--signer %s: %w", key, err)
				}
			}
		}
		return keys, nil
	}
}

// readSignedText reads a checkpoint or a key, and undoes what an editor or a shell may have done to the ends of its lines.
func readSignedText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }() // it is only read
	file, err := input.ReadFile(path, f)
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimSpace(file.Text)), "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	return strings.Join(lines, "\n") + "\n", err
}
