package record

import (
	"fmt"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/precept-graph/precept/graph/store"
)

// The journal holds what a running copy needs to know and the log does not say. Each record is deleted once the copy has it.
const (
	CommitJournalPrefix  = "z/c/" // the head before, the head after, an id: the pointers of one commit
	ErasureJournalPrefix = "z/e/" // id: some records that are being erased
)

// IsErasable reports whether a key is of a kind that an erasure deletes from a log: personal values, or the digest of a load.
func IsErasable(key string) bool {
	return strings.HasSuffix(key, personalSuffix) || strings.HasPrefix(key, DigestKey(nil))
}

// PointerRanges returns the ranges that hold every pointer but the digests, among a few other records.
func PointerRanges() []store.Range {
	return []store.Range{{To: chunkPrefix}, {From: store.Prefix(FactPrefix).To, To: StagingPrefix}, store.Prefix(SignedEventKey(nil))}
}

// HashAndTime returns the hash and the time of an entry's record, without decoding the rest.
func HashAndTime(rec store.Record) (hash tlog.Hash, time int64, _ error) {
	const entryTime = 2
	readTime := func(number protowire.Number, content []byte) bool {
		if number == entryTime {
			n, _ := protowire.ConsumeVarint(content)
			time = int64(n)
		}
		return true
	}
	isWhole := eachField(rec.Body, func(number protowire.Number, entry []byte) bool {
		if number != leafEntry {
			return true
		}
		hash = tlog.RecordHash(entry)
		return eachField(entry, readTime)
	})
	if !isWhole {
		return hash, 0, fmt.Errorf("record %q is damaged", rec.Key)
	}
	return hash, time, nil
}
