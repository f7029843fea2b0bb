// Package evidence turns one decision into a file that verifies and replays with no server,
// and reads such a file. It discloses only as much of the log as the replay needs. The replay is left to package audit.
package evidence

import (
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/audit"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// An entry is a log entry, still sealed, with the bytes that were hashed and the personal values that are disclosed.
type entry struct {
	*record.Entry
	body    []byte
	secrets []*storedv1.Secret
}

func decodeEntry(rec store.Record) (entry, error) {
	e, leaf, err := record.DecodeEntry(rec)
	return entry{Entry: e, body: leaf.GetEntry()}, err
}

// record returns the entry's record, without the hashes of the tree.
func (e entry) record() store.Record {
	return store.Record{Key: record.EntryKey(e.GetRevision()), Label: record.LabelEntry, Body: record.Encode(&storedv1.Leaf{Entry: e.body})}
}

// A fact is a stored fact, with the same as an [entry] has.
type fact struct {
	*storedv1.Fact
	body    []byte
	secrets []*storedv1.Secret
}

func (f fact) record() store.Record {
	return store.Record{Key: record.FactKey(f.GetNode(), f.GetLoad(), f.GetSeq()), Label: record.LabelFact, Body: f.body}
}

// An excerpt is some of a log's entries up to a decision, and some of their facts.
type excerpt struct {
	decision uint64
	entries  map[uint64]entry
	facts    map[string]fact // by key
}

func newExcerpt(decision uint64) *excerpt {
	return &excerpt{decision: decision, entries: map[uint64]entry{}, facts: map[string]fact{}}
}

func (x *excerpt) revisions() []uint64 { return slices.Sorted(maps.Keys(x.entries)) }

// size returns a lower bound on the size of the excerpt's bundle. A small fact's proof is larger than the fact.
func (x *excerpt) size() (bytes int) {
	for _, e := range x.entries {
		bytes += len(e.body)
	}
	perLoad := map[string]uint{}
	for _, f := range x.facts {
		bytes += len(f.body)
		perLoad[string(f.GetLoad())]++
	}
	return base64.StdEncoding.EncodedLen(bytes) + proofSize(perLoad)
}

// proofSize returns a lower bound on the size of the proofs for some facts, given how many each load has.
func proofSize[Load comparable](facts map[Load]uint) (bytes int) {
	const usualPath = 9 // hashes, in a chunk of 1,000 facts
	for _, n := range facts {
		bytes += int(n) * min(bits.Len(n)-1, usualPath) * tlog.HashSize
	}
	return base64.StdEncoding.EncodedLen(bytes)
}

// citesTooMuch reports whether the proofs of a decision's facts alone would overfill a bundle.
func citesTooMuch(d *storedv1.Decision) bool {
	seen, perLoad := map[[2]uint32]bool{}, map[uint32]uint{}
	for _, read := range d.GetReads() {
		for ref := range slices.Chunk(read.GetEvidence(), 4) { // the role, the node, the load and the line
			if len(ref) == 4 && !seen[[2]uint32(ref[2:])] {
				seen[[2]uint32(ref[2:])] = true
				perLoad[ref[2]]++
			}
		}
	}
	return proofSize(perLoad) > maxBundle
}

// records returns what a store that held only the excerpt would hold.
func (x *excerpt) records() (recs []store.Record, _ error) {
	add := func(rec store.Record, secrets []*storedv1.Secret) {
		recs = append(recs, rec)
		if len(secrets) > 0 {
			recs = append(recs, record.Personal(rec, &storedv1.Personal{Secrets: secrets}))
		}
	}
	for revision, e := range x.entries {
		add(e.record(), e.secrets)
		if e.GetLoad() != nil {
			add(record.Commit(e.GetLoad(), revision), nil)
		}
	}
	for _, f := range x.facts {
		add(f.record(), f.secrets)
	}
	for i := range recs {
		var err error
		if recs[i], err = record.Relink(recs[i]); err != nil {
			return nil, err
		}
	}
	return recs, nil
}

// auditor returns an auditor that knows the excerpt's packs and covers lines, and reads all else from a store.
func (x *excerpt) auditor(s store.Store, anyTimes bool) (*audit.Auditor, error) {
	g := graph.New(s, maxReadBytes)
	if anyTimes {
		g.AllowFutureDecisions()
	}
	var config []*record.Entry
	for _, revision := range x.revisions() {
		if e := x.entries[revision]; e.GetPack() != nil || e.GetLoad() != nil || e.GetLiveSources() != nil {
			config = append(config, e.Entry)
		}
	}
	return audit.New(s, g, rules.NewSetCache()), g.Apply(x.decision, config)
}

// Replay decides the excerpt's decision again, on nothing but the excerpt.
func (x *excerpt) Replay(ctx context.Context) (_ *preceptv1.ReplayDecisionResponse, err error) {
	recs, err := x.records()
	if err != nil {
		return nil, err
	}
	db, err := embedded.InMemory()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	s := db.Tenant("excerpt")
	if err := s.Stage(ctx, recs); err != nil {
		return nil, err
	}
	a, err := x.auditor(s, true) // allowing future decisions only reads further back, and so is right for any tenant
	if err != nil {
		return nil, err
	}
	e, err := a.Find(ctx, x.entries[x.decision].ID())
	if err != nil {
		return nil, err
	}
	return a.Replay(ctx, e)
}

// Contents counts what the excerpt discloses.
func (x *excerpt) Contents() *preceptv1.BundleContents {
	c := &preceptv1.BundleContents{Facts: uint32(len(x.facts))}
	for revision, e := range x.entries {
		for v := range record.SealedValues(e.GetDecision()) {
			if v.GetPersonal() {
				c.PersonalValues += uint32(len(matchingSecrets(e.secrets, v.GetSeal())))
			}
		}
		switch {
		case e.GetPack() != nil:
			c.Packs++
		case e.GetLoad() != nil:
			c.Loads++
		case e.GetSettlement() != nil:
			c.Outcomes++
		case e.GetDecision() != nil && revision != x.decision:
			c.Decisions++
		}
	}
	for _, f := range x.facts {
		c.PersonalValues += uint32(len(f.secrets))
	}
	return c
}
