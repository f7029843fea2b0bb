// Package checkpoint writes and reads the head of a log in the C2SP tlog-checkpoint
// format, as a signed note. Which keys to trust is left to its callers.
package checkpoint

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
)

// A Checkpoint is the head of one log at one size.
type Checkpoint struct {
	Origin string
	Size   uint64
	Root   tlog.Hash
}

// Origin returns the name of the log whose first entry has this hash. A tenant's name
// would not do: many are called "default", and a restore may give a log another.
func Origin(first tlog.Hash) string { return "precept/log/" + hex.EncodeToString(first[:16]) }

// Text returns the text that is signed.
func (c Checkpoint) Text() string { return fmt.Sprintf("%s\n%d\n%s\n", c.Origin, c.Size, c.Root) }

var errNotACheckpoint = errors.New("it is not a checkpoint, which has an origin, a size and a root on three lines, then a blank line and a signature")

// Parse reads a signed checkpoint, and does not check its signature.
func Parse(signed string) (c Checkpoint, _ error) {
	text, err := unverifiedText(signed)
	lines := strings.Split(text, "\n") // any after the third are extensions
	if err != nil || len(lines) < 4 {
		return c, errNotACheckpoint
	}
	c.Origin = lines[0]
	c.Size, _ = strconv.ParseUint(lines[1], 10, 62)
	root, _ := base64.StdEncoding.DecodeString(lines[2])
	copy(c.Root[:], root)
	if c.Origin == "" || c.Size == 0 || !strings.HasPrefix(text, c.Text()) {
		return Checkpoint{}, errNotACheckpoint
	}
	return c, nil
}

// Extends fails unless proof shows that c's log begins with the entries of an earlier checkpoint.
func (c Checkpoint) Extends(earlier Checkpoint, proof [][]byte) error {
	switch {
	case c.Origin != earlier.Origin:
		return fmt.Errorf("the checkpoint is of %s, and this log is %s: it is another log, or its first entry was changed", earlier.Origin, c.Origin)
	case c.Size < earlier.Size:
		return fmt.Errorf("the log has %d entries, and the checkpoint has %d", c.Size, earlier.Size)
	}
	hashes := make(tlog.TreeProof, len(proof))
	for i := range proof {
		copy(hashes[i][:], proof[i])
	}
	if tlog.CheckTree(hashes, int64(c.Size), c.Root, int64(earlier.Size), earlier.Root) != nil {
		return fmt.Errorf("the log's head does not follow from the checkpoint: its first %d entries have changed", earlier.Size)
	}
	return nil
}
