package evidence

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/input"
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

// A Bundle is an evidence bundle whose signatures and proofs have been verified.
type Bundle struct {
	Head checkpoint.Checkpoint
	// Signer is the key that the bundle names for itself.
	Signer string

	*excerpt
}

// Open reads a bundle's file, and verifies it against some keys. With no keys it uses the
// bundle's own, which shows that the bundle is intact, but not who made it.
func Open(name string, file io.Reader, keys checkpoint.Keys) (*Bundle, error) {
	b, err := decode(name, file)
	if err != nil {
		return nil, err
	}
	opened := &Bundle{Signer: b.GetSigner()}
	if opened.Head, err = signedHead(b, keys); err == nil {
		opened.excerpt, err = verifyProofs(b, opened.Head)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not sound: %w", name, err)
	}
	return opened, nil
}

func decode(name string, file io.Reader) (*storedv1.Bundle, error) {
	const maxFile = maxBundle + maxBundle/8 // saving it may have changed its line ends
	text, err := io.ReadAll(io.LimitReader(input.Decode(file, nil), maxFile+1))
	if len(text) > maxFile {
		return nil, fmt.Errorf("%s is larger than %d MiB, and so is no evidence bundle", name, maxBundle>>20)
	}
	b := &storedv1.Bundle{}
	if err == nil {
		err = protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(text, b)
	}
	switch {
	case err != nil || !strings.HasPrefix(b.GetFormat(), "precept evidence "):
		return nil, fmt.Errorf("%s is not an evidence bundle, or is damaged; make one with precept export", name)
	case b.GetFormat() != format:
		return nil, fmt.Errorf("%s is in the format %s, and this release reads %q; upgrade Precept", name, input.Quote(b.GetFormat()), format)
	case protojson.Unmarshal(text, b) != nil: // someone who reads the file would take unknown fields to be signed
		return nil, fmt.Errorf("%s is not sound: it has fields that no bundle has", name)
	}
	return b, nil
}

func signedHead(b *storedv1.Bundle, keys checkpoint.Keys) (checkpoint.Checkpoint, error) {
	head, err := checkpoint.Parse(b.GetCheckpoint())
	if len(keys) == 0 && keys.Add(b.GetSigner()) != nil {
		return head, errors.New("its signer is not a verifier key")
	}
	if err == nil {
		_, err = keys.Open(b.GetCheckpoint(), head.Origin)
	}
	if err != nil {
		return head, fmt.Errorf("its checkpoint: %w", err)
	}
	if text, err := keys.Open(b.GetManifest(), head.Origin); err != nil || text != manifestOf(b) {
		return head, errors.New("something was added to it, removed or changed after it was signed")
	}
	return head, nil
}

// verifyProofs returns a bundle's excerpt, if all of it is proven to be in the log that has a head.
func verifyProofs(b *storedv1.Bundle, head checkpoint.Checkpoint) (*excerpt, error) {
	x := newExcerpt(0)
	for i, p := range b.GetEntries() {
		e, err := decodeEntry(entry{Entry: &record.Entry{}, body: p.GetEntry()}.record())
		if err != nil || e.GetRevision() <= x.decision || !provesInclusion(p.GetPath(), e.Hash, e.GetRevision()-1, head.Size, head.Root[:]) {
			return nil, fmt.Errorf("its entry %d is not one of the log's", i+1)
		}
		e.secrets = p.GetSecrets()
		if len(matchingSecrets(e.secrets, record.SealsOf(e.Entry)...)) < len(e.secrets) {
			return nil, fmt.Errorf("a personal value of revision %d is not the one that was sealed", e.GetRevision())
		}
		x.entries[e.GetRevision()] = e
		x.decision = e.GetRevision()
	}
	if last := x.entries[x.decision]; last.Entry == nil || last.GetDecision() == nil || last.ID() != b.GetDecisionId() {
		return nil, fmt.Errorf("its last entry is not the decision %s", input.Quote(b.GetDecisionId()))
	}
	for _, chunk := range b.GetChunks() {
		if err := x.addChunk(chunk); err != nil {
			return nil, fmt.Errorf("the load at revision %d: %w", chunk.GetLoad(), err)
		}
	}
	return x, nil
}

func (x *excerpt) addChunk(chunk *storedv1.ProvenChunk) error {
	load := cmp.Or(x.entries[chunk.GetLoad()].Entry, &record.Entry{}).GetLoad()
	hash, err := chunkHash(chunk)
	if err != nil || !provesInclusion(chunk.GetPath(), hash, uint64(chunk.GetIndex()), uint64(load.GetChunks()), load.GetRoot()) {
		return errors.New("a chunk is not one of its own")
	}
	for _, p := range chunk.GetFacts() {
		f := fact{Fact: &storedv1.Fact{}, body: p.GetFact(), secrets: p.GetSecrets()}
		isProven := provesInclusion(p.GetPath(), tlog.RecordHash(f.body), uint64(p.GetIndex()), uint64(chunk.GetSize()), chunk.GetRoot())
		if !isProven || proto.Unmarshal(f.body, f.Fact) != nil {
			return errors.New("a fact is not one of its own")
		}
		var seals [][]byte
		for _, prop := range f.GetProps() {
			seals = append(seals, prop.GetSeal())
		}
		if len(matchingSecrets(f.secrets, seals...)) < len(f.secrets) {
			return fmt.Errorf("a personal value of %s is not the one that was sealed", f.GetNode())
		}
		x.facts[f.record().Key] = f
	}
	return nil
}
