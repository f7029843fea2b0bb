package load

import (
	"cmp"
	"context"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// Pack loads a pack: its schema, new policy versions and maps, then each fact file that
// has changed. Anything that the pack had at its last load and lacks now stops counting, or is an error.
// Where the tenant requires approval, a pack that changes more than facts is only proposed.
func (l *Loader) Pack(ctx context.Context, by *access.Identity, files []ingest.File, from Origin) (*preceptv1.LoadPackResponse, error) {
	pack, err := ingest.ParsePack(files)
	if err != nil {
		return nil, err
	}
	facts := make([]*ingest.FactFile, len(pack.Facts))
	marks := make([]*storedv1.FileMark, len(pack.Facts))
	for i, f := range pack.Facts {
		if facts[i], err = ingest.ScanFacts(f); err != nil {
			return nil, err
		}
		marks[i] = &storedv1.FileMark{Name: f.Name, Digest: facts[i].Digest}
	}
	return retryOnConflict(ctx, l, func(view graph.View) (*preceptv1.LoadPackResponse, error) {
		c := identifyPack(view, pack, marks, from)
		if err := l.checkPack(ctx, c, pack); err != nil {
			return nil, err
		}
		p := &packLoad{Loader: l, packChange: c, by: by, files: facts, report: c.newReport()}
		return p.report, p.run(ctx)
	})
}

// A packLoad is one try at loading a pack whose schema and policies have been checked.
type packLoad struct {
	*Loader
	*packChange
	by          *access.Identity
	files       []*ingest.FactFile
	mustLoad    []bool // for each file
	retractions []*storedv1.Fact
	staged      []*stagedLoad // one for each load in the report that is not skipped
	report      *preceptv1.LoadPackResponse
}

func (p *packLoad) run(ctx context.Context) error {
	if err := p.stageFacts(ctx); err != nil {
		p.discard(ctx, p.staged...)
		return err
	}
	if !p.isNewEdition && len(p.entry.GetPolicies())+len(p.entry.GetMaps())+len(p.staged) == 0 {
		return nil
	}
	if needed, err := p.needsApproval(ctx, p.entry); err != nil || needed {
		p.discard(ctx, p.staged...) // they were staged only to find their mistakes now
		if err != nil {
			return err
		}
		return p.propose(ctx)
	}
	prepared, err := record.Prepare(&storedv1.Entry{Actor: p.by.GetName(), Kind: &storedv1.Entry_Pack{Pack: p.entry}})
	if err != nil {
		return err
	}
	loadReports := slices.DeleteFunc(slices.Clone(p.report.GetLoads()), (*preceptv1.Load).GetSkipped)
	return p.commit(ctx, p.staged, nil, func(b *ledger.Batch) (bool, error) {
		if p.conflicts(b.View()) {
			return false, ErrConflict
		}
		if err := p.Access.CheckInForce(p.by, b.Now()); err != nil {
			return false, err
		}
		if needed, err := p.needsApproval(ctx, p.entry); err != nil || needed {
			return false, cmp.Or(err, ErrConflict)
		}
		p.addTo(b, prepared)
		for i, st := range p.staged {
			st.addTo(b, loadReports[i])
		}
		p.report.Revision = b.View().Revision()
		return true, nil
	})
}

func (c *packChange) newReport() *preceptv1.LoadPackResponse {
	report := &preceptv1.LoadPackResponse{Revision: c.view.Revision(), SchemaChanged: c.entry.GetSchema() != nil, Warnings: c.warnings}
	for _, p := range c.entry.GetPolicies() {
		report.NewVersions = append(report.NewVersions, rules.VersionName(p))
	}
	for _, m := range c.entry.GetMaps() {
		if m.GetText() == "" {
			report.RemovedMaps = append(report.RemovedMaps, m.GetName())
		} else {
			report.NewMaps = append(report.NewMaps, m.GetName())
		}
	}
	return report
}

// stageFacts stages the retractions and the files that the pack needs, and lists every file in the report.
func (p *packLoad) stageFacts(ctx context.Context) error {
	times := ingest.Times{Now: p.Ledger.Now()}
	if err := p.planFacts(ctx, times); err != nil {
		return err
	}
	if len(p.retractions) > 0 {
		st, err := p.stage(ctx, p.by, ingest.CheckedFacts(deletedLines, p.retractions), p.schema, times, &Progress{})
		if err != nil {
			return err
		}
		p.report.Loads, p.staged = []*preceptv1.Load{{File: deletedLines}}, []*stagedLoad{st}
	}
	for i, f := range p.files {
		p.report.Loads = append(p.report.Loads, &preceptv1.Load{File: f.Name, Skipped: !p.mustLoad[i]})
		if !p.mustLoad[i] {
			continue
		}
		st, err := p.stage(ctx, p.by, f, p.schema, times, &Progress{})
		if err != nil {
			return err
		}
		p.staged = append(p.staged, st)
		if err := p.checkUndated(ctx, st); err != nil {
			return err
		}
	}
	return nil
}
