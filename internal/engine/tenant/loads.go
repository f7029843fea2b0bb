package tenant

import (
	"cmp"
	"context"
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
