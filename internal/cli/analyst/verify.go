package analyst

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/cli/backupurl"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/backup/archive"
	"github.com/precept-graph/precept/internal/engine/ledger/checkpoint"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func verifyCommand() *cobra.Command {
	var against, copyURL, tenant string
	cmd := &cobra.Command{
		Use:   "verify [--against CHECKPOINT|SIZE:ROOT | --backup URL | BUNDLE] [--signer KEY]",
		Short: "Check the log against its Merkle tree and an earlier checkpoint, or check an evidence bundle",
		Long: `Check every entry and fact against the log's Merkle tree, and print the tree's head. Only a check
against a checkpoint or a head that was kept elsewhere shows a log that was rewritten or cut short.
With --backup, read the whole running copy too, and check the log against its last checkpoint.
Given the file of an evidence bundle, check and replay that instead, with no server. Exit 1 on a fault.`,
		Example: "  precept verify --against monday.checkpoint --signer log.key\n  precept verify decision-41-9f3c2ab1.json --signer log.key",
		Args:    command.Arguments(0, 1, "at most one argument, the file of an evidence bundle"),
	}
	server := remote.Flags(cmd)
	readSigners := signerFlag(cmd)
	cmd.Flags().StringVar(&against, "against", "", "the `file` of a checkpoint, or a head that verify printed, which the log must still begin with")
	cmd.Flags().StringVar(&copyURL, "backup", "", "the `URL` of the running copy that the log must begin with; its key is $"+archive.KeyVariable)
	cmd.Flags().StringVar(&tenant, "tenant", "default", "the tenant's `name` in that copy")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		keys, err := readSigners()
		v := &verification{keys: keys}
		hasAgainst, hasCopy := cmd.Flags().Changed("against"), cmd.Flags().Changed("backup") // an empty value must not pass for none
		switch {
		case err != nil:
		case hasAgainst && len(args) > 0:
			err = errors.New("a bundle is checked by itself, and --against is for a server's log; give one")
		case hasCopy && (hasAgainst || len(args) > 0):
			err = errors.New("--backup gives the checkpoint to check a server's log against; give no --against and no bundle with it")
		case hasCopy:
			err = v.readCopy(cmd, copyURL, tenant)
		case cmd.Flags().Changed("tenant"):
			err = errors.New("--tenant is for --backup; the server finds the tenant by the token")
		case len(args) > 0:
			return verifyBundle(cmd, args[0], keys)
		case hasAgainst:
			err = v.readAgainst(against)
		}
		if err != nil {
			return err
		}
		return server.Connect(func(client remote.Client) error { return v.run(cmd, client) })
	}
	return cmd
}

// A verification is a check of a server's log.
type verification struct {
	keys    checkpoint.Keys
	earlier *preceptv1.TreeHead    // the head from --against, or nil
	kept    *checkpoint.Checkpoint // the checkpoint that held that head, or nil

	isOfCopy bool // that checkpoint is a running copy's, whose encryption vouches for it
}

func (v *verification) readAgainst(against string) error {
	if m := regexp.MustCompile(`^(\d+):([0-9a-f]{64})$`).FindStringSubmatch(strings.ToLower(strings.TrimSpace(against))); m != nil {
		size, err := strconv.ParseUint(m[1], 10, 64)
		v.earlier = &preceptv1.TreeHead{Size: size, Root: m[2]}
		return err
	}
	signed, err := readSignedText(against)
	if err != nil {
		return fmt.Errorf("--against %q is not SIZE:ROOT, as `precept verify` prints it, nor the file of a checkpoint: %w", against, err)
	}
	return v.keep(against, signed)
}

// readCopy checks a running copy, and keeps its last checkpoint.
func (v *verification) readCopy(cmd *cobra.Command, location, tenant string) error {
	copies, err := backupurl.Open("--backup", location)
	if err != nil {
		return err
	}
	found, err := copies.Of(tenant).Find(cmd.Context(), 0)
	if err != nil {
		return err
	} else if err := found.Verify(cmd.Context()); err != nil {
		return err
	} else if err := v.keep("the copy", found.Checkpoint); err != nil {
		return err
	}
	v.isOfCopy = true
	return show.Lines(cmd.OutOrStdout(), fmt.Sprintf("copy %d is sound: %s", found.Number, show.Count(found.Size, "revision")))
}

// keep takes the checkpoint that the log is checked against.
func (v *verification) keep(name, signed string) error {
	kept, err := v.parseCheckpoint(signed)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	v.kept = &kept
	v.earlier = &preceptv1.TreeHead{Size: kept.Size, Root: hex.EncodeToString(kept.Root[:])}
	return nil
}

// parseCheckpoint reads a checkpoint, and checks its signature if there is a key to check it with.
func (v *verification) parseCheckpoint(signed string) (checkpoint.Checkpoint, error) {
	c, err := checkpoint.Parse(signed)
	if err == nil && len(v.keys) > 0 {
		_, err = v.keys.Open(signed, c.Origin)
	}
	return c, err
}

func (v *verification) run(cmd *cobra.Command, client remote.Client) error {
	res, err := client.VerifyLog(cmd.Context(), &preceptv1.VerifyLogRequest{Earlier: v.earlier})
	if err != nil {
		return err
	}
	faults := res.GetFaults()
	if v.kept != nil || len(v.keys) > 0 {
		fault, err := v.checkHead(cmd.Context(), client, res.GetHead())
		if err != nil && len(faults) == 0 { // a damaged log may have no head to sign
			return err
		} else if fault != nil {
			faults = append(faults, fault.Error())
		}
	}
	if len(faults) > 0 {
		lines := append(faults, "the log is not sound: "+show.Count(len(faults), "fault"))
		return cmp.Or(show.Lines(cmd.OutOrStdout(), lines...), error(command.ExitError))
	}
	head := res.GetHead()
	lines := []string{fmt.Sprintf("the log is sound: %s, %s", show.Count(head.GetSize(), "revision"), show.Count(res.GetFacts(), "fact"))}
	if v.earlier != nil {
		lines[0] += fmt.Sprintf("; the first %d are unchanged", v.earlier.GetSize())
	}
	switch {
	case v.kept == nil:
		lines = append(lines, "keep this head elsewhere, and check against it later:",
			fmt.Sprintf("  precept verify --against %d:%s", head.GetSize(), head.GetRoot()))
	case len(v.keys) == 0 && v.isOfCopy:
		lines = append(lines, "the log begins with all that the copy has")
	case len(v.keys) == 0:
		lines = append(lines, "no signature was checked, so this holds only if nobody could change the checkpoint's file; give --signer the log's key")
	default:
		lines = append(lines, "the checkpoint and the present head have the signer's signature, and the one follows from the other")
	}
	return show.Lines(cmd.OutOrStdout(), lines...)
}

// checkHead checks, without trusting the server, that the head which the server signs extends both the kept checkpoint
// and the head that the server says it has checked. A fault is a problem with the log; the error is a call that failed.
func (v *verification) checkHead(ctx context.Context, client remote.Client, checked *preceptv1.TreeHead) (fault, _ error) {
	for _, earlier := range []*preceptv1.TreeHead{v.earlier, checked} {
		if earlier == nil {
			continue
		}
		res, err := client.GetCheckpoint(ctx, &preceptv1.GetCheckpointRequest{EarlierSize: earlier.GetSize()})
		if err != nil {
			return nil, err
		}
		current, err := checkpoint.Parse(res.GetCheckpoint())
		previous := checkpoint.Checkpoint{Origin: cmp.Or(v.kept, &current).Origin, Size: earlier.GetSize()}
		root, _ := hex.DecodeString(earlier.GetRoot()) // text that is not hex gives a root that matches nothing
		copy(previous.Root[:], root)
		if err == nil {
			err = current.Extends(previous, res.GetConsistencyProof())
		}
		if err != nil {
			return err, nil
		}
		if _, err := v.parseCheckpoint(res.GetCheckpoint()); err != nil {
			return fmt.Errorf("the present head: %w; if the log's key was changed to %s, give --signer that one too", err, res.GetSigner()), nil
		}
	}
	return nil, nil
}

func verifyBundle(cmd *cobra.Command, path string, keys checkpoint.Keys) error {
	b, err := openBundle(cmd, path, keys)
	if err != nil {
		return err
	}
	recorded := b.replay.GetRecorded()
	lines := []string{
		fmt.Sprintf("the bundle is sound: %s, %s %s, is among the first %s of %s", recorded.GetDecisionId(),
			show.Verdict(recorded.GetVerdict()), recorded.GetAction(), show.Count(b.Head.Size, "revision"), b.Head.Origin),
		describeContents(b.Contents()),
	}
	switch {
	case b.replay.GetSame():
		lines = append(lines, "it replays the same on those; no bundle can show that the log has nothing else that bears on it")
	case audit.LacksErasedData(b.replay):
		lines = append(lines, "its verdict could not be checked: the replay lacks erased data")
	default:
		lines = []string{"the bundle's proofs hold, but its decision replays differently: " + strings.Join(b.replay.GetDifferences(), "; ")}
		return cmp.Or(show.Lines(cmd.OutOrStdout(), append(lines, b.caveat()...)...), error(command.ExitError))
	}
	return show.Lines(cmd.OutOrStdout(), append(lines, b.caveat()...)...)
}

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
