package tenant

import (
	"context"

	"github.com/precept-graph/precept/internal/engine/sources"
)

// StartSources checks the sources file against the packs and the systems, and begins to read those live.
// Call it once the packs that the process starts with are loaded.
func (t *Tenant) StartSources(ctx context.Context) (warnings []string, err error) {
	return t.writer.Sources.Start(ctx, t.stopReading)
}

// CheckSources makes the same checks as [Tenant.StartSources], and changes nothing.
func (t *Tenant) CheckSources(ctx context.Context) (_ []sources.Finding, warnings []string, err error) {
	return t.writer.Sources.Check(ctx)
}
