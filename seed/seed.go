// Package seed holds the example packs that ship in the binary. Loading and
// running them is left to others.
package seed

import (
	"embed"
	"io/fs"
	"slices"
)

//go:embed refunds crm kyc retail airline telecom agent-floor
var packs embed.FS

// Names returns the names of the packs, with the one to read first in front.
func Names() []string {
	return []string{"refunds", "crm", "kyc", "retail", "airline", "telecom", "agent-floor"}
}

// Pack returns the folder of the pack of that name, or nil where there is none.
func Pack(name string) fs.FS {
	dir, err := fs.Sub(packs, name)
	if err != nil || !slices.Contains(Names(), name) {
		return nil
	}
	return dir
}
