package evidence

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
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
	inputs, err := gather(ctx, ex.Store, e, ex.AnyTimes)
	if err != nil {
		return nil, err
	}
	x, err := inputs.smallestExcerpt(ctx)
	if err != nil {
		return nil, err
	}
	b := &storedv1.Bundle{Format: format, DecisionId: e.ID(), Signer: ex.Signer.Key}
	if err := ex.prove(ctx, x, b); err != nil {
		return nil, err
	}
	// A record that has been altered in the store must not be signed.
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
	return &preceptv1.ExportDecisionResponse{Bundle: file, FileName: "decision-" + e.ID() + ".json", Contents: x.Contents()}, nil
}

// manifestOf returns the text whose signature fixes what a bundle holds. No checkpoint starts as it does.
func manifestOf(b *storedv1.Bundle) string {
	rest := proto.CloneOf(b)
	rest.Manifest = ""
	return fmt.Sprintf("%s\n%x\n", format, sha256.Sum256(record.Encode(rest)))
}

func encode(b *storedv1.Bundle) ([]byte, error) {
	text, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(b)
	file := jsontext.Value(text)
	if err == nil {
		err = file.Indent(jsontext.WithIndent(" ")) // protojson varies its own spacing
	}
	file = append(file, '\n')
	if len(file) > maxBundle {
		return nil, ErrTooLarge
	}
	return file, err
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
	err := logread.Each(ex.Store.Scan(ctx, record.ChunkRange(load.GetLoad().GetId())), func(rec record.WithPersonal, c *storedv1.Chunk) error {
		index := uint32(tree.size)
		tree.add(rec.Body)
		if !slices.ContainsFunc(c.GetKeys(), func(key string) bool { return x.facts[key].Fact != nil }) {
			return nil
		}
		p := &storedv1.ProvenChunk{Load: load.GetRevision(), Index: index, Root: c.GetRoot(), Size: uint32(len(c.GetKeys()))}
		chunks = append(chunks, p)
		return ex.proveChunk(ctx, x, c.GetKeys(), p)
	})
	for _, p := range chunks {
		p.Path = tree.path(p.GetIndex())
	}
	return chunks, err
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
