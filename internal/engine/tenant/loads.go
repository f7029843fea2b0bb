package tenant

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/load"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// OfferPack is [Tenant.OfferFolder] for a pack that is in no folder.
func (t *Tenant) OfferPack(ctx context.Context, files []ingest.File) (*preceptv1.LoadPackResponse, error) {
	return t.OfferFolder(ctx, nil, files)
}

// OfferFolder loads a pack as this process starts. Unlike [Tenant.LoadPack], a pack
// that has not changed leaves alone what was since loaded into the running server.
func (t *Tenant) OfferFolder(ctx context.Context, folder *preceptv1.Folder, files []ingest.File) (*preceptv1.LoadPackResponse, error) {
	if err := checkFileNames(files...); err != nil {
		return nil, err
	}
	return t.loader.Pack(ctx, hostCaller(), files, load.Origin{Folder: folder, AtStart: true})
}

// LoadFile loads the facts of a test case. asOf may be nil.
func (t *Tenant) LoadFile(ctx context.Context, f ingest.File, asOf *value.Instant) (*preceptv1.Load, error) {
	if err := checkFileNames(f); err != nil {
		return nil, err
	}
	return t.loader.Facts(ctx, hostCaller(), load.Request{File: f, AsOf: asOf, IsTestPremise: true})
}

// hostCaller is this process, acting by itself.
func hostCaller() *Caller {
	return &Caller{Token: &storedv1.Token{Name: access.Host, Roles: []string{access.Admin}}}
}

// UploadChunk stores a piece of a file.
func (t *Tenant) UploadChunk(ctx context.Context, _ *Caller, req *preceptv1.UploadChunkRequest) (*preceptv1.UploadChunkResponse, error) {
	id, err := t.loader.Upload(ctx, req.GetData())
	return &preceptv1.UploadChunkResponse{ChunkId: id}, err
}

// LoadPack loads a pack, all or nothing.
func (t *Tenant) LoadPack(ctx context.Context, caller *Caller, req *preceptv1.LoadPackRequest) (*preceptv1.LoadPackResponse, error) {
	files, release, err := t.readFiles(ctx, req.GetFiles()...)
	defer release()
	if err != nil {
		return nil, err
	}
	if folder := req.GetFolder(); len(folder.GetName()) > 1024 || len(folder.GetLocation()) > 64 {
		return nil, input.Errorf("folder: a name has at most 1,024 bytes, and a location 64")
	}
	return t.loader.Pack(ctx, caller, files, load.Origin{Folder: req.GetFolder()})
}

// readFiles returns a request's files, and a function that deletes their uploaded chunks.
func (t *Tenant) readFiles(ctx context.Context, sent ...*preceptv1.File) (files []ingest.File, release func(), err error) {
	var chunkIDs []string
	for _, f := range sent {
		name := cmp.Or(f.GetName(), "facts")
		ids := f.GetChunkIds()
		inline := f.GetText() + string(f.GetData())
		chunkIDs = append(chunkIDs, ids...)
		switch {
		case f.GetText() != "" && len(f.GetData()) > 0 || inline != "" && len(ids) > 0:
			err = input.Errorf("file %s: set just one of text, data and chunk_ids", input.Quote(name))
		case len(ids) > 0:
			files = append(files, t.loader.Uploaded(ctx, name, ids))
		default:
			files = append(files, ingest.TextFile(name, inline))
		}
	}
	return files, func() { t.loader.Release(ctx, chunkIDs) }, cmp.Or(err, checkFileNames(files...))
}

func checkFileNames(files ...ingest.File) error {
	const maxFileName = 1024
	for _, f := range files {
		if len(f.Name) > maxFileName || !utf8.ValidString(f.Name) || strings.ContainsFunc(f.Name, unicode.IsControl) {
			return input.Errorf("the file name %s is not up to %d bytes of printable UTF-8; rename the file", input.Quote(f.Name), maxFileName)
		}
	}
	return nil
}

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
	return t.loadEvent(ctx, caller, req, nil)
}

// loadEvent takes the fingerprint of an event that was signed, and nil for any other.
func (t *Tenant) loadEvent(ctx context.Context, caller *Caller, req *preceptv1.LoadEventRequest, fingerprint []byte) (*preceptv1.LoadEventResponse, error) {
	if req.GetMap() == "" {
		return nil, input.Errorf("name the event's map, as in /events/stripe-api")
	} else if strings.TrimSpace(req.GetPayloadJson()) == "" {
		return nil, input.Errorf("the event is empty; send its JSON as the body")
	}
	c, err := t.eventConversion(ctx, req.GetMap(), req.GetSource())
	if err != nil {
		return nil, err
	}
	file := ingest.TextFile(c.Map.Name()+" event", req.GetPayloadJson())
	report, err := t.loader.Facts(ctx, caller, load.Request{File: file, Conversion: c, Event: true, Fingerprint: fingerprint})
	return &preceptv1.LoadEventResponse{Load: report}, err
}

// eventConversion finds a map that can read events.
func (t *Tenant) eventConversion(ctx context.Context, mapName, source string) (*ingest.Conversion, error) {
	c, err := t.conversion(ctx, &preceptv1.Mapping{Name: mapName, Source: source, Options: map[string]string{"format": "json"}})
	if err == nil && !c.Map.Dated() {
		err = input.Errorf(`the map %s has no "as_of", so a late event would undo a newer one; take it from the event's own time`, c.Map.Name())
	}
	return c, err
}
