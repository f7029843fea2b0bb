package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger/checkpoint"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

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
