package load

import (
	"cmp"
	"context"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// Pack loads a pack: its schema, new policy versions and maps, then each fact file that
// has changed. What it had at its last load and has no longer stops counting, or is an error.
// Where the tenant requires approval, a pack that changes more than facts is only proposed.
func (l *Loader) Pack(ctx context.Context, actor Actor, files []ingest.File, from Origin) (*preceptv1.LoadPackResponse, error) {
	pack, err := ingest.ParsePack(files)
	if err != nil {
		return nil, err
	}
	facts := make([]*ingest.FactFile, len(pack.Facts))
	marks := make([]*storedv1.FileMark, len(pack.Facts))
	for i, f := range pack.Facts {
		if facts[i], err = ingest.Survey(f); err != nil {
			return nil, err
		}
		marks[i] = &storedv1.FileMark{Name: f.Name, Digest: facts[i].Digest}
	}
	return retryOnConflict(ctx, l, func(view graph.View) (*preceptv1.LoadPackResponse, error) {
		d, err := l.checkPack(ctx, view, pack, marks, from)
		if err != nil {
			return nil, err
		}
		return l.loadPack(ctx, actor, view, d, facts)
	})
}

func (l *Loader) loadPack(ctx context.Context, actor Actor, view graph.View, d *packChange, facts []*ingest.FactFile) (*preceptv1.LoadPackResponse, error) {
	report := &preceptv1.LoadPackResponse{SchemaChanged: d.entry.GetSchema() != nil, Warnings: d.warnings}
	for _, p := range d.entry.GetPolicies() {
		report.NewVersions = append(report.NewVersions, rules.Title(p))
	}
	for _, m := range d.entry.GetMaps() {
		if m.GetText() == "" {
			report.RemovedMaps = append(report.RemovedMaps, m.GetName())
		} else {
			report.NewMaps = append(report.NewMaps, m.GetName())
		}
	}
	times := ingest.Times{Now: l.Ledger.Now()}
	plan, err := l.planFacts(ctx, view, d, facts, times)
	if err != nil {
		return nil, err
	}
	var loads []*stagedLoad
	var reports []*preceptv1.Load
	if len(plan.retractions) > 0 {
		st, err := l.stage(ctx, actor, ingest.Given(deletedLines, plan.retractions), d.schema, times, &Progress{})
		if err != nil {
			return nil, err
		}
		report.Loads = []*preceptv1.Load{{File: deletedLines}}
		loads, reports = append(loads, st), append(reports, report.GetLoads()[0])
	}
	for i, f := range facts {
		one := &preceptv1.Load{File: f.Name, Skipped: !plan.mustLoad[i]}
		report.Loads = append(report.Loads, one)
		if one.GetSkipped() {
			continue
		}
		st, err := l.stage(ctx, actor, f, d.schema, times, &Progress{})
		if err != nil {
			l.discard(ctx, loads...)
			return nil, err
		}
		loads, reports = append(loads, st), append(reports, one)
		if err := l.checkPackFile(ctx, view, d.schema, st); err != nil {
			l.discard(ctx, loads...)
			return nil, err
		}
	}
	if !d.isNewEdition && len(d.entry.GetPolicies())+len(d.entry.GetMaps())+len(loads) == 0 {
		report.Revision = view.Revision()
		return report, nil
	}
	governs := changesRules(d.entry)
	if governs {
		if known, err := l.readApprovals(ctx); err != nil || known.required {
			l.discard(ctx, loads...)
			if err != nil { // they were staged only to find their mistakes now
				return nil, err
			}
			return l.propose(ctx, actor, view, d.entry, report)
		}
	}

	draft, err := record.Prepare(&storedv1.Entry{Actor: actor.Name, Kind: &storedv1.Entry_Pack{Pack: d.entry}})
	if err != nil {
		return nil, err
	}
	err = l.commit(ctx, loads, nil, func(b *ledger.Batch) (bool, error) {
		if b.View().Definitions() != view.Definitions() || d.altersTypes && b.View().LastLoad() != view.LastLoad() {
			return false, ErrConflict
		}
		if err := actor.checkInForce(b.Now()); err != nil {
			return false, err
		} else if governs {
			if known, err := l.readApprovals(ctx); err != nil || known.required {
				return false, cmp.Or(err, ErrConflict)
			}
		}
		d.addTo(b, draft)
		for i, st := range loads {
			st.addTo(b, reports[i])
		}
		report.Revision = b.View().Revision()
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	return report, nil
}
