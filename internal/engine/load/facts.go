package load

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A Request is one file to load. Every field but File may be zero.
type Request struct {
	File       ingest.File
	AsOf       *value.Instant     // for the lines that have none
	Arrived    *value.Instant     // replaces the time of the load, in an offline tenant
	Conversion *ingest.Conversion // for a file that is not JSONL facts
	Progress   *Progress
	// Fingerprint identifies a signed event, which anyone who has seen it could send again. It then loads only once, and must be dated.
	Fingerprint []byte

	Event           bool // its lines are expected to have their own as_of
	IsTestPremise   bool // a pack's test case gives it, and it replaces whatever it contradicts
	DryRun          bool
	ConfirmSnapshot bool // see [ErrUnconfirmedSnapshot]
	AcceptNewKey    bool // see [ErrNewKey]
}

// Facts loads one file.
func (l *Loader) Facts(ctx context.Context, by *access.Identity, req Request) (*preceptv1.Load, error) {
	req.Progress = cmp.Or(req.Progress, &Progress{})
	var file *ingest.FactFile
	var err error
	source := req.Progress.track(ctx, req.File)
	if req.Conversion != nil {
		file = req.Conversion.Open(source)
	} else if file, err = ingest.ScanFacts(source); err != nil {
		return nil, err
	}
	return retryOnConflict(ctx, l, func(view graph.View) (*preceptv1.Load, error) {
		change, err := l.checkMap(view, req.Conversion)
		if err != nil {
			return nil, err
		}
		if change.entry.GetSchema() != nil {
			if err := l.checkMayExtendSchema(ctx, by, req.Conversion); err != nil {
				return nil, err
			}
		}
		times := ingest.Times{Now: *cmp.Or(req.Arrived, new(l.Ledger.Now())), AsOf: req.AsOf}
		st, err := l.stage(ctx, by, file, change.schema, times, req.Progress)
		if err != nil {
			return nil, err
		}
		st.acceptNewKey = req.AcceptNewKey
		// A repeated file must be recognised. Loaded again, it would override a later-loaded fact of the same as_of.
		digest := sha256.Sum256(fmt.Append(slices.Clip(file.Digest), req.AsOf))
		f := &fileLoad{
			Loader: l, Request: req, packChange: change, by: by, staged: st, digestKey: record.DigestKey(digest[:]),
			report: &preceptv1.Load{File: file.Name, Rows: file.Rows, Notes: append(file.Notes, st.ignored.notes(file.Name)...), DryRun: req.DryRun},
		}
		if req.Event && !st.allDated {
			f.report.Notes = append(f.report.Notes, file.Name+": it gives no as_of, so it counts as the latest word")
		}
		if err = f.checkSignedIsDated(); err == nil {
			err = f.preview(ctx)
		}
		if err == nil && !req.IsTestPremise { // a test case is part of its pack
			err = f.recordLatestAsOf()
		}
		if err != nil || req.DryRun {
			l.discard(ctx, st)
		} else {
			err = l.commit(ctx, []*stagedLoad{st}, append(f.signedKeys(), f.digestKey), func(b *ledger.Batch) (bool, error) { return f.build(ctx, b) })
		}
		return f.report, err
	})
}

// A fileLoad is a file that has been staged against one view.
type fileLoad struct {
	*Loader
	Request
	*packChange // what a built-in map adds to the schema, if anything
	by          *access.Identity
	staged      *stagedLoad
	digestKey   string // of the pointer to an earlier load of the same lines
	report      *preceptv1.Load
}

// preview reports what a dry run or a snapshot would change, and refuses a load
// that would lose facts by mistake. It runs without the log's lock.
func (f *fileLoad) preview(ctx context.Context) error {
	snapshot := len(snapshotTypes(f.staged.load, f.schema)) > 0
	isReported := f.DryRun || snapshot
	order := f.staged.undated.orderCheck(f.view, f.File.Name, false)
	if f.IsTestPremise || !isReported && !order.needed() {
		return nil
	}
	pointers, err := logread.Pointers(ctx, f.Store, append(f.staged.hashKeyPointers(), f.digestKey)...)
	if err = cmp.Or(err, f.staged.checkHashKeys(func(key string) uint64 { return pointers[key] })); err != nil {
		return err
	} else if earlier := pointers[f.digestKey]; earlier > 0 {
		f.reportRepeat(earlier)
		return nil
	}
	f.report.Facts, f.report.Revision = uint64(f.staged.load.GetFacts()), f.view.Revision()
	f.report.SchemaChanged = f.changesSchema()
	all := changeSummary{}
	err = f.compare(ctx, f.view, f.schema, f.staged, func(s graph.NodePreview) {
		order.visit(s)
		if isReported {
			for _, d := range s.Differences() {
				all.add(d)
			}
		}
	})
	if err != nil {
		return err
	}
	f.report.Changes = all.list()
	var endsMuch error
	if snapshot && !f.ConfirmSnapshot {
		endsMuch = checkSnapshotEndsFew(f.report)
	}
	if !f.DryRun {
		return cmp.Or(order.err, endsMuch)
	}
	for _, refusal := range []error{order.err, endsMuch} {
		if refusal != nil {
			f.report.Notes = append(f.report.Notes, refusal.Error())
		}
	}
	return nil
}

// reportRepeat reports that the file is skipped, since it was loaded at an earlier revision.
func (f *fileLoad) reportRepeat(earlier uint64) {
	f.report.Facts, f.report.Revision, f.report.Skipped, f.report.Changes = 0, earlier, true, nil
}

func (f *fileLoad) changesSchema() bool {
	return f.entry.GetSchema() != nil && f.staged.load.GetFacts() > 0
}

func (f *fileLoad) build(ctx context.Context, b *ledger.Batch) (added bool, _ error) {
	if err := f.Access.CheckInForce(f.by, b.Now()); err != nil {
		return false, err
	} else if earlier := cmp.Or(f.signedBefore(b), b.Pointer(f.digestKey)); earlier > 0 {
		f.reportRepeat(earlier)
		f.rememberSigned(b, earlier)
		return false, nil
	}
	was, is := f.view.Definitions(), b.View().Definitions()
	f.report.SchemaChanged = f.changesSchema()
	if is.Schema != was.Schema || f.changesSchema() && is != was {
		return false, ErrConflict
	}
	if f.changesSchema() {
		if err := f.checkMayExtendSchema(ctx, f.by, f.Conversion); err != nil {
			return false, err
		}
		prepared, err := record.Prepare(&storedv1.Entry{Actor: f.by.GetName(), Kind: &storedv1.Entry_Pack{Pack: f.entry}})
		if err != nil {
			return false, err
		}
		b.Add(prepared)
	} else if err := f.staged.markHeartbeat(b.View(), f.by.GetName()); err != nil {
		return false, err
	}
	if e := f.staged.addTo(b, f.report); e != nil && f.staged.allDated {
		b.SetPointer(f.digestKey, e)
		f.rememberSigned(b, e.GetRevision())
	}
	return true, nil
}

type cachedMap struct {
	stored *storedv1.Map // nil for a built-in one
	*ingest.Map
}

// Map returns the latest map of a name that a pack brought, or else the built-in one.
func (l *Loader) Map(ctx context.Context, name string) (*ingest.Map, error) {
	if err := l.Ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	return l.mapIn(l.Graph.Head().Definitions(), name)
}

func (l *Loader) mapIn(defined *graph.Definitions, name string) (m *ingest.Map, err error) {
	stored := storedMap(defined.Packs, name)
	if found, _ := l.maps.Load(name); found != nil && found.(cachedMap).stored == stored {
		return found.(cachedMap).Map, nil
	}
	if stored != nil {
		m, err = ingest.ParseMap(ingest.TextFile(stored.GetFile(), stored.GetText()))
	} else {
		var others []string
		for _, other := range asPack(defined).GetMaps() {
			if storedMap(defined.Packs, other.GetName()) != nil {
				others = append(others, other.GetName())
			}
		}
		m, err = ingest.BuiltinMap(name, others...)
	}
	if err != nil {
		return nil, err
	}
	l.maps.Store(name, cachedMap{stored, m})
	return m, nil
}
