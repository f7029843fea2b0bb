package load

import (
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A load's digest does not stop a signed event from being replayed: an erasure deletes the digest, and a change of the map
// gives other lines. So each has a second pointer, by its fingerprint. That confirms no guess at a personal value, and stays.

// signedKeys returns the key of that pointer, or none for a load that was not signed.
func (f *fileLoad) signedKeys() []string {
	if f.Fingerprint == nil {
		return nil
	}
	return []string{record.SignedEventKey(f.Fingerprint)}
}

// signedBefore returns the revision at which the same signed event was loaded, or zero.
func (f *fileLoad) signedBefore(b *ledger.Batch) uint64 {
	if f.Fingerprint == nil {
		return 0
	}
	return b.Pointer(record.SignedEventKey(f.Fingerprint))
}

// rememberSigned sets the pointer. It names no load, by which an erasure would find it.
func (f *fileLoad) rememberSigned(b *ledger.Batch, revision uint64) {
	if f.Fingerprint != nil && f.signedBefore(b) == 0 {
		b.SetPointer(record.SignedEventKey(f.Fingerprint), &record.Entry{Entry: &storedv1.Entry{Revision: revision}})
	}
}

// checkSignedIsDated refuses a signed event that would be dated by its arrival, which may be long after it was made.
func (f *fileLoad) checkSignedIsDated() error {
	if f.Fingerprint == nil || f.staged.allDated {
		return nil
	}
	const message = `it gives no as_of, and a signed event may arrive at any time; have the sender date it, or pass over it with the map's "when"`
	return &input.Error{File: f.File.Name, Message: message}
}
