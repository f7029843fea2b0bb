package operator

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/cli/backupurl"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/fileio"
	"github.com/precept-graph/precept/internal/cli/remote"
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
		Args: command.OneArgument("the file to write, or - for standard output"),
	}
	server := remote.Flags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := command.UntilSignal(cmd.Context())
		defer stop()
		var head *preceptv1.TreeHead
		report, err := fileio.WriteOutput(cmd, args[0], func(w io.Writer) error {
			return server.Connect(func(client remote.Client) (err error) {
				head, err = backup.Write(w, func(token string) (*preceptv1.ExportRecordsResponse, error) {
					return client.ExportRecords(ctx, &preceptv1.ExportRecordsRequest{PageToken: token})
				})
				return err
			})
		})
		if err != nil {
			return err
		}
		return printHead(report, "backed up", head)
	}
	return cmd
}

const stepsAfterRestore = `The tenant is stopped, since it knows nothing that came after the backup. Its permits, unused
approvals and task credentials are void, and only the token named admin can read or change it.
  1. Serve it. If that token has changed since the backup, set PRECEPT_ADMIN_TOKEN to a new one.
  2. Do again what was done since: revoke, stop, enforce, erase, and load packs and facts.
     precept access shows the grants, providers and webhooks that are back.
  3. Allow for the ALLOWs given since: no cap counts them, and their idempotency keys are free again.
  4. Run: precept resume tenant
`

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE|FOLDER|URL|- [--data DIR | --store URL] [--tenant NAME]",
		Short: "Make a new tenant from a backup or a running copy, in any store",
		Long: `Fill a tenant that has no log yet from a backup, and verify it. The tenant starts stopped,
with its permits void, until precept resume tenant. Servers may go on using the same
database meanwhile; an embedded store's folder must not be in use.

Given what serve had as --backup, it restores that copy, with the key in $PRECEPT_BACKUP_KEY.
Given a data folder that serve refuses as damaged, it takes what is left there. It changes neither.`,
		Example: "  precept restore monday.backup --data new-data\n  precept restore s3://acme-backups/precept --at 2026-03-01T10:00:00Z --data new-data",
		Args:    command.OneArgument("the backup, the URL of a copy, or - for standard input"),
	}
	target, choice := storeFlags(cmd), copyFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := command.UntilSignal(cmd.Context())
		defer stop()
		restore := func(fill filler) error {
			return target.with(cmd, func(s store.Store) error {
				head, err := fill(s)
				if err != nil {
					return err
				}
				defer cmd.PrintErr(stepsAfterRestore)
				return printHead(cmd.OutOrStdout(), "restored", head)
			})
		}
		if backupurl.IsCopy(ctx, args[0]) {
			return choice.restore(ctx, cmd, args[0], target, restore)
		} else if err := choice.refuse(cmd); err != nil {
			return err
		}
		name, from := "standard input", cmd.InOrStdin()
		if args[0] != fileio.Stdin {
			name = args[0]
			if fileio.IsFolder(name) {
				return target.withDamaged(name, func(damaged store.Store) error {
					return restore(func(s store.Store) (*preceptv1.TreeHead, error) {
						return backup.Copy(ctx, s, name, damaged, time.Now())
					})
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

func printHead(w io.Writer, verb string, head *preceptv1.TreeHead) error {
	return show.Lines(w, fmt.Sprintf("%s %s; the head is %d:%s", verb, show.Count(head.GetSize(), "revision"), head.GetSize(), head.GetRoot()))
}
