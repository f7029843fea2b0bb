// Package packdir reads the pack in a folder, and loads it into a tenant in memory for the commands that need no server.
package packdir

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/cli/keyfile"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// FS opens a pack's folder.
func FS(dir string) (fs.FS, error) {
	switch info, err := os.Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no folder %s; name the folder that holds schema.yaml", dir)
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, fmt.Errorf("%s is a file, and a pack is a folder; name the folder that holds schema.yaml", dir)
	}
	return os.DirFS(dir), nil
}

// Files lists a pack's files.
func Files(dir string) ([]ingest.File, error) {
	folder, err := FS(dir)
	if err != nil {
		return nil, err
	}
	return ingest.PackFiles(folder)
}

// Identity tells a server which folder a pack came from, so that it recognises the pack when it is loaded again.
func Identity(dir string) *preceptv1.Folder {
	path, err := filepath.Abs(dir)
	if err != nil {
		return nil
	}
	host, _ := os.Hostname() // without it, the path alone will do
	location := sha256.Sum256([]byte(host + "\x00" + path))
	return &preceptv1.Folder{Name: strings.ToValidUTF8(filepath.Base(path), "?"), Location: location[:]}
}

// WithTenant loads a pack into a tenant in memory, which lasts until use returns. sources may be nil.
func WithTenant(cmd *cobra.Command, dir string, sources []*live.Source, use func(*tenant.Tenant, *preceptv1.LoadPackResponse) error) (err error) {
	files, err := Files(dir)
	if err != nil {
		return err
	}
	t, err := tenant.InMemory(cmd.Context(), tenant.Options{Offline: true, HashKey: keyfile.Hash(cmd), Sources: sources})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	report, err := t.OfferPack(cmd.Context(), files)
	if err != nil {
		return err
	}
	return use(t, report)
}

// PrintReport prints what loading a pack changed, and its warnings.
func PrintReport(cmd *cobra.Command, dir string, report *preceptv1.LoadPackResponse) error {
	return cmp.Or(show.Lines(cmd.ErrOrStderr(), show.Warnings(report)...), show.Lines(cmd.OutOrStdout(), show.Pack(dir, report)...))
}
