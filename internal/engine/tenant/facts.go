package tenant

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/load"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// LoadFacts loads a file, all or nothing.
func (t *Tenant) LoadFacts(ctx context.Context, caller *Caller, req *preceptv1.LoadFactsRequest) (_ *preceptv1.LoadFactsResponse, err error) {
	if req.GetFile() == nil {
		return nil, input.Errorf("file: give the facts, as in {\"file\": {\"text\": \"…\"}}")
	}
	files, release, err := t.readFiles(ctx, req.GetFile())
	defer func() {
		if !errors.Is(err, load.ErrUnconfirmedSnapshot) { // the caller may confirm it, and need not upload again
			release()
		}
	}()
	asOf, timeErr := instantOf("as_of", req.GetAsOf())
	if err = cmp.Or(err, timeErr); err != nil {
		return nil, err
	}
	r := load.Request{
		File: files[0], AsOf: asOf, Progress: &load.Progress{},
		DryRun: req.GetDryRun(), ConfirmSnapshot: req.GetConfirmSnapshot(), AcceptNewKey: req.GetAcceptNewKey(),
	}
	if req.GetMapping() != nil {
		if r.Conversion, err = t.conversion(ctx, req.GetMapping()); err != nil {
			return nil, err
		}
		r.Conversion.AsOf = asOf
	}
	const maxProgressID = 100
	if id := req.GetProgressId(); len(id) > maxProgressID {
		return nil, input.Errorf("progress_id: give at most %d bytes", maxProgressID)
	} else if id != "" {
		t.loadProgress.Store(id, r.Progress)
		defer t.loadProgress.CompareAndDelete(id, r.Progress)
	}
	report, err := t.loader.Facts(ctx, caller, r)
	return &preceptv1.LoadFactsResponse{Load: report}, err
}

// conversion finds or parses a mapping's map.
func (t *Tenant) conversion(ctx context.Context, m *preceptv1.Mapping) (c *ingest.Conversion, err error) {
	c = &ingest.Conversion{Source: m.GetSource(), Options: m.GetOptions(), Snapshot: m.GetSnapshot(), Key: t.hashKey}
	if (m.GetName() == "") == (m.GetFile() == nil) {
		return nil, input.Errorf("name a map, or give its file; a mapping takes just one of the two")
	} else if m.GetFile() == nil {
		c.Map, err = t.loader.Map(ctx, m.GetName())
		return c, err
	}
	files, release, err := t.readFiles(ctx, m.GetFile())
	defer release()
	if err == nil {
		c.Map, err = ingest.ParseMap(files[0])
	}
	return c, err
}

// GetLoadProgress tells how far a load that this process is making has come.
func (t *Tenant) GetLoadProgress(_ context.Context, _ *Caller, req *preceptv1.GetLoadProgressRequest) (*preceptv1.GetLoadProgressResponse, error) {
	if p, found := t.loadProgress.Load(req.GetProgressId()); found {
		return p.(*load.Progress).Report(), nil
	}
	return &preceptv1.GetLoadProgressResponse{}, nil
}

// LoadEvent loads one JSON payload through a map.
func (t *Tenant) LoadEvent(ctx context.Context, caller *Caller, req *preceptv1.LoadEventRequest) (*preceptv1.LoadEventResponse, error) {
	if req.GetMap() == "" {
		return nil, input.Errorf("name the event's map, as in /events/stripe-api")
	} else if strings.TrimSpace(req.GetPayloadJson()) == "" {
		return nil, input.Errorf("the event is empty; send its JSON as the body")
	}
	c, err := t.conversion(ctx, &preceptv1.Mapping{Name: req.GetMap(), Source: req.GetSource(), Options: map[string]string{"format": "json"}})
	if err != nil {
		return nil, err
	} else if !c.Map.Dated() {
		return nil, input.Errorf(`the map %s has no "as_of", so a late event would undo a newer one; take it from the event's own time`, c.Map.Name())
	}
	file := ingest.TextFile(c.Map.Name()+" event", req.GetPayloadJson())
	report, err := t.loader.Facts(ctx, caller, load.Request{File: file, Conversion: c, Event: true})
	return &preceptv1.LoadEventResponse{Load: report}, err
}
