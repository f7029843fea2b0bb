package load

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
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
		c, err := l.checkPack(ctx, view, pack, marks, from)
		if err != nil {
			return nil, err
		}
		return l.loadPack(ctx, by, view, c, facts)
	})
}

func (l *Loader) loadPack(
	ctx context.Context, by *access.Identity, view graph.View, c *packChange, facts []*ingest.FactFile,
) (*preceptv1.LoadPackResponse, error) {
	report := c.report()
	loads, err := l.stagePackFacts(ctx, by, view, c, facts, report)
	if err != nil {
		l.discard(ctx, loads...)
		return nil, err
	}
	if !c.isNewEdition && len(c.entry.GetPolicies())+len(c.entry.GetMaps())+len(loads) == 0 {
		report.Revision = view.Revision()
		return report, nil
	}
	if needed, err := l.needsApproval(ctx, c.entry); err != nil || needed {
		l.discard(ctx, loads...) // they were staged only to find their mistakes now
		if err != nil {
			return nil, err
		}
		return l.propose(ctx, by, view, c.entry, report)
	}
	prepared, err := record.Prepare(&storedv1.Entry{Actor: by.GetName(), Kind: &storedv1.Entry_Pack{Pack: c.entry}})
	if err != nil {
		return nil, err
	}
	loadReports := slices.DeleteFunc(slices.Clone(report.GetLoads()), (*preceptv1.Load).GetSkipped) // one for each of loads
	err = l.commit(ctx, loads, nil, func(b *ledger.Batch) (bool, error) {
		if c.conflicts(view, b.View()) {
			return false, ErrConflict
		}
		if err := l.Access.CheckInForce(by, b.Now()); err != nil {
			return false, err
		}
		if needed, err := l.needsApproval(ctx, c.entry); err != nil || needed {
			return false, cmp.Or(err, ErrConflict)
		}
		c.addTo(b, prepared)
		for i, st := range loads {
			st.addTo(b, loadReports[i])
		}
		report.Revision = b.View().Revision()
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	return report, nil
}

func (c *packChange) report() *preceptv1.LoadPackResponse {
	report := &preceptv1.LoadPackResponse{SchemaChanged: c.entry.GetSchema() != nil, Warnings: c.warnings}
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

// stagePackFacts stages the retractions and the files that a pack needs, and lists every file in the report.
// With an error, it returns what it had staged by then.
func (l *Loader) stagePackFacts(
	ctx context.Context, by *access.Identity, view graph.View, c *packChange, files []*ingest.FactFile, report *preceptv1.LoadPackResponse,
) (loads []*stagedLoad, _ error) {
	times := ingest.Times{Now: l.Ledger.Now()}
	plan, err := l.planFacts(ctx, view, c, files, times)
	if err != nil {
		return nil, err
	}
	if len(plan.retractions) > 0 {
		st, err := l.stage(ctx, by, ingest.CheckedFacts(deletedLines, plan.retractions), c.schema, times, &Progress{})
		if err != nil {
			return nil, err
		}
		report.Loads = []*preceptv1.Load{{File: deletedLines}}
		loads = append(loads, st)
	}
	for i, f := range files {
		report.Loads = append(report.Loads, &preceptv1.Load{File: f.Name, Skipped: !plan.mustLoad[i]})
		if !plan.mustLoad[i] {
			continue
		}
		st, err := l.stage(ctx, by, f, c.schema, times, &Progress{})
		if err != nil {
			return loads, err
		}
		loads = append(loads, st)
		if err := l.checkPackFile(ctx, view, c.schema, st); err != nil {
			return loads, err
		}
	}
	return loads, nil
}

// Draft checks a pack's schema and policies as a load would, and returns what they would change.
// Unlike a load, it takes a pack with no schema, and a version that was edited in place.
func (l *Loader) Draft(
	ctx context.Context, view graph.View, files []ingest.File, folder *preceptv1.Folder,
) (changes *storedv1.Pack, warnings []string, err error) {
	hasSchema := slices.ContainsFunc(files, func(f ingest.File) bool { return !strings.Contains(f.Name, "/") })
	if !hasSchema {
		files = append(files, ingest.TextFile("schema.yaml", "{}"))
	}
	pack, err := ingest.ParsePack(files)
	if err != nil {
		return nil, nil, err
	}
	c := identifyPack(view, pack, nil, Origin{Folder: folder})
	if !hasSchema {
		c.earlierEditions = nil
	}
	if c.hasNewSchemaFile {
		if err = c.extendSchema(pack.Schema); err == nil {
			err = l.checkStoredFacts(ctx, c, view.Definitions().Schema)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	for _, p := range pack.Policies {
		switch i := slices.IndexFunc(c.policies, func(q *storedv1.Policy) bool { return rules.SameVersion(p, q) }); {
		case i < 0:
			c.policies = append(c.policies, p)
		case input.EqualIgnoringPlaces(c.policies[i], p):
			continue
		default:
			c.policies[i] = p
			pack.Warnings = append(pack.Warnings, rules.VersionName(p)+" is already loaded, and a version never changes; to load this draft, give it a higher version")
		}
		c.entry.Policies = append(c.entry.Policies, p)
	}
	warnings, err = rules.NewPolicySet(c.schema, c.policies).Check(l.Ledger.Now(), c.entry.GetPolicies())
	if err == nil {
		err = c.checkDropped(l.Ledger.Now())
	}
	return c.entry, append(pack.Warnings, warnings...), err
}
