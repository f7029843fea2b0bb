package evidence

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/ledger/checkpoint"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const format = "precept evidence 1"

// maxBundle is the size in bytes of the largest bundle.
const maxBundle = 32 << 20

// ErrTooLarge is the error of exporting a decision that rests on too much.
var ErrTooLarge = fmt.Errorf("the decision rests on more than fits in a bundle of %d MiB; hand over a backup instead", maxBundle>>20)

// An Exporter writes bundles from one log.
type Exporter struct {
	Store  store.Store
	Head   checkpoint.Checkpoint
	Signer *checkpoint.Signer
	// AnyTimes says that a decision may be dated after its entry.
	AnyTimes bool
}

// Export returns the bundle of a decision, which the head must cover.
func (ex Exporter) Export(ctx context.Context, e *record.Entry) (*preceptv1.ExportDecisionResponse, error) {
	if citesTooMuch(e.GetDecision()) {
		return nil, ErrTooLarge
	}
	d, err := gather(ctx, ex.Store, e, ex.AnyTimes)
	if err != nil {
		return nil, err
	}
	x, err := d.smallestExcerpt(ctx)
	if err != nil {
		return nil, err
	}
	b := &storedv1.Bundle{Format: format, DecisionId: e.ID(), Signer: ex.Signer.Key}
	if err := ex.prove(ctx, x, b); err != nil {
		return nil, err
	}
	// What the store has changed since it was logged must not be signed.
	if _, err := verifyProofs(b, ex.Head); err != nil {
		return nil, fmt.Errorf("the store is damaged: %w; run precept verify", err)
	}
	if b.Checkpoint, err = ex.Signer.Sign(ex.Head.Text()); err != nil {
		return nil, err
	} else if b.Manifest, err = ex.Signer.Sign(manifestOf(b)); err != nil {
		return nil, err
	}
	file, err := encode(b)
	if err != nil {
		return nil, err
	}
	return &preceptv1.ExportDecisionResponse{Bundle: file, FileName: "decision-" + e.ID() + ".json", Contents: x.contents()}, nil
}

// manifestOf returns the text that pins a bundle's selection. No checkpoint starts as it does.
func manifestOf(b *storedv1.Bundle) string {
	rest := proto.CloneOf(b)
	rest.Manifest = ""
	return fmt.Sprintf("%s\n%x\n", format, sha256.Sum256(record.Encode(rest)))
}

func encode(b *storedv1.Bundle) ([]byte, error) {
	var file bytes.Buffer
	text, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(b)
	if err == nil {
		err = json.Indent(&file, append(text, '\n'), "", " ") // protojson varies its own spacing
	}
	if file.Len() > maxBundle {
		return nil, ErrTooLarge
	}
	return file.Bytes(), err
}

func (ex Exporter) prove(ctx context.Context, x *excerpt, b *storedv1.Bundle) error {
	revisions := x.revisions()
	proofs, err := ledger.ProveInclusion(ctx, ex.Store, ex.Head.Size, revisions)
	if err != nil {
		return err
	}
	withFacts := map[string]bool{}
	for _, f := range x.facts {
		withFacts[string(f.GetLoad())] = true
	}
	for i, revision := range revisions {
		e := x.entries[revision]
		b.Entries = append(b.Entries, &storedv1.ProvenEntry{Entry: e.body, Path: joinPath(proofs[i]), Secrets: e.secrets})
		if withFacts[string(e.GetLoad().GetId())] {
			chunks, err := ex.proveLoad(ctx, x, e)
			if err != nil {
				return err
			}
			b.Chunks = append(b.Chunks, chunks...)
		}
	}
	return nil
}

// proveLoad returns the chunks of a load that have some of an excerpt's facts.
func (ex Exporter) proveLoad(ctx context.Context, x *excerpt, load entry) (chunks []*storedv1.ProvenChunk, _ error) {
	var tree memoryTree
	for rec, err := range ex.Store.Scan(ctx, record.ChunkRange(load.GetLoad().GetId())) {
		var chunk storedv1.Chunk
		if err == nil {
			err = record.Decode(rec, &chunk)
		}
		if err == nil && slices.ContainsFunc(chunk.GetKeys(), func(key string) bool { return x.facts[key].Fact != nil }) {
			p := &storedv1.ProvenChunk{Load: load.GetRevision(), Index: uint32(tree.size), Root: chunk.GetRoot(), Size: uint32(len(chunk.GetKeys()))}
			chunks, err = append(chunks, p), ex.proveChunk(ctx, x, chunk.GetKeys(), p)
		}
		if err != nil {
			return nil, err
		}
		tree.add(rec.Body)
	}
	for _, p := range chunks {
		p.Path = tree.path(p.GetIndex())
	}
	return chunks, nil
}

func (ex Exporter) proveChunk(ctx context.Context, x *excerpt, keys []string, p *storedv1.ProvenChunk) error {
	recs, err := ex.Store.Get(ctx, keys)
	if err != nil {
		return err
	}
	var tree memoryTree
	for _, rec := range recs {
		tree.add(rec.Body)
	}
	for i, rec := range recs {
		if f, disclosed := x.facts[rec.Key]; disclosed {
			p.Facts = append(p.Facts, &storedv1.ProvenFact{Fact: f.body, Index: uint32(i), Path: tree.path(uint32(i)), Secrets: f.secrets})
		}
	}
	return hideKeys(p, keys)
}
