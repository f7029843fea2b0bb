package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/cli/backupurl"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/backup/archive"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A copyChoice says which running copy to restore, and how far.
type copyChoice struct {
	tenant string
	number uint64
	at     *time.Time
}

func copyFlags(cmd *cobra.Command) *copyChoice {
	c := &copyChoice{}
	cmd.Flags().Func("at", "restore a running copy only up to this `time`, as in 2026-03-01T10:00:00Z", func(text string) error {
		at, err := value.ParseTimestamp(text)
		if err != nil {
			return errors.New("give a time with its offset, as in 2026-03-01T10:00:00Z")
		}
		c.at = &at
		return nil
	})
	cmd.Flags().Uint64Var(&c.number, "copy", 0, "the `number` of the copy, where a restore has begun another (default: the latest)")
	cmd.Flags().StringVar(&c.tenant, "from-tenant", "", "the tenant's `name` in the copy (default: that of --tenant)")
	return c
}

// refuse fails if one of the flags was given, for a backup that is no running copy.
func (c *copyChoice) refuse(cmd *cobra.Command) error {
	for _, flag := range []string{"at", "copy", "from-tenant"} {
		if cmd.Flags().Changed(flag) {
			return fmt.Errorf("--%s is only for a running copy; leave it out, or give what serve had as --backup", flag)
		}
	}
	return nil
}

// A filler fills a store from a backup, and returns the backup's head.
type filler = func(store.Store) (*preceptv1.TreeHead, error)

// restore finds the copy, and only then has into open the store.
func (c *copyChoice) restore(ctx context.Context, cmd *cobra.Command, location string, target *storeOptions, into func(filler) error) error {
	name, err := target.tenants.onlyName()
	if err != nil {
		return err
	}
	copies, err := backupurl.Open("the copy", location)
	if err != nil {
		return err
	}
	found, err := copies.Of(cmp.Or(c.tenant, name)).Find(ctx, c.number)
	if err == nil && c.at != nil {
		err = found.EndAt(ctx, *c.at)
	}
	if err != nil {
		return err
	}
	return into(func(s store.Store) (*preceptv1.TreeHead, error) {
		head, err := found.Restore(ctx, s, time.Now())
		if err != nil {
			return nil, err
		}
		last, err := record.GetSummary(ctx, s, head.GetSize())
		if err != nil {
			return nil, err
		}
		return head, show.Lines(cmd.OutOrStdout(), describeEnd(found, time.UnixMicro(last.GetTime())))
	})
}

func describeEnd(c *archive.Copy, at time.Time) string {
	text := fmt.Sprintf("took copy %d of %d; the restored log ends at %s", c.Number, c.Latest, at.UTC().Format(time.RFC3339Nano))
	if c.Seen > c.Size {
		text += fmt.Sprintf(", and lacks at least %s that the store had", show.Count(c.Seen-c.Size, "later revision"))
	}
	return text
}
