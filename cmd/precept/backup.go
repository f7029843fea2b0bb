package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/backup"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE|-",
		Short: "Copy a tenant from a running server to a file",
		Long: `Copy the token's tenant, as it is when the command starts, while the server goes on deciding.
The file holds personal values in the clear, and is readable only by you.`,
		Args: oneArgument("the file to write, or - for standard output"),
	}
	server := remoteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		var head *preceptv1.TreeHead
		write := func(w io.Writer) error {
			return server.with(func(conn grpc.ClientConnInterface) (err error) {
				head, err = backup.Write(w, func(token string) (*preceptv1.ExportRecordsResponse, error) {
					return preceptv1.NewAuditServiceClient(conn).ExportRecords(ctx, &preceptv1.ExportRecordsRequest{PageToken: token})
				})
				return err
			})
		}
		report, err := cmd.ErrOrStderr(), error(nil)
		if args[0] == "-" {
			err = write(cmd.OutOrStdout())
		} else {
			report, err = cmd.OutOrStdout(), writeWhole(args[0], write)
		}
		if err != nil {
			return err
		}
		return reportHead(report, "backed up", head)
	}
	return cmd
}

// writeWhole replaces a file only with one that is complete and on the disk.
func writeWhole(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; name one, or write to - and redirect it", path)
	}
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	if err = errors.Join(write(f), f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}

const afterRestore = `The tenant is stopped, since it knows nothing that came after the backup. Its permits, unused
approvals and task credentials are void, and only the token named admin can read or change it.
  1. Serve it. If that token has changed since the backup, set PRECEPT_ADMIN_TOKEN to a new one.
  2. Do again what was done since: revoke, stop, enforce, erase, and load packs and facts.
     precept access shows the grants, providers and webhooks that are back.
  3. Allow for the ALLOWs given since: no cap counts them, and their idempotency keys are free again.
  4. Run: precept resume tenant
`

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE|FOLDER|- [--data DIR | --store URL] [--tenant NAME]",
		Short: "Make a new tenant from a backup, in either store",
		Long: `Fill a tenant that has no log yet from a backup, and verify it. The tenant starts stopped,
with its permits void, until precept resume tenant. Servers may go on using the same Neo4j
database meanwhile; an embedded store's folder must not be in use. Given a data folder that
serve refuses as damaged, it takes what is left there, and leaves that folder as it is.`,
		Args: oneArgument("the backup, or - for standard input"),
	}
	where := storeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		restore := func(fill func(store.Store) (*preceptv1.TreeHead, error)) error {
			return where.with(cmd, func(s store.Store) error {
				head, err := fill(s)
				if err != nil {
					return err
				}
				defer cmd.PrintErr(afterRestore)
				return reportHead(cmd.OutOrStdout(), "restored", head)
			})
		}
		name, from := "standard input", cmd.InOrStdin()
		if args[0] != "-" {
			name = args[0]
			if info, err := os.Stat(name); err == nil && info.IsDir() {
				return where.withDamaged(name, func(left store.Store) error {
					return restore(func(s store.Store) (*preceptv1.TreeHead, error) { return backup.Copy(ctx, s, name, left, time.Now()) })
				})
			}
			f, err := os.Open(name)
			if err != nil {
				return err
			}
			defer func() { _ = f.Close() }() // it is only read
			from = f
		}
		return restore(func(s store.Store) (*preceptv1.TreeHead, error) {
			return backup.Restore(ctx, s, name, from, time.Now())
		})
	}
	return cmd
}

func reportHead(w io.Writer, did string, head *preceptv1.TreeHead) error {
	return show.Lines(w, fmt.Sprintf("%s %s; the head is %d:%s", did, show.Count(head.GetSize(), "revision"), head.GetSize(), head.GetRoot()))
}
