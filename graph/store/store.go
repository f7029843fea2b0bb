// Package store declares where one tenant's records are kept.
//
// A store knows no feature. Time, rank, search and caching are written once,
// above it, so a new feature adds no method here.
package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
)

// A Record never changes; a change of state is a later record linked to it.
type Record struct {
	Key   string // unique, ordered, never personal; UTF-8 without NUL
	Label string // Fact, Policy, Decision…: a fixed set
	Body  []byte // all that is read back
	Links []Link // written with the record, and not read back
	// Serial lets a store pack the record's links together with those of its neighbours, as for the log's entries. It promises that:
	//   - the record is never purged;
	//   - its Key and each link's Order end in one number of [SerialDigits] lower-case hexadecimal digits, above any before it;
	//   - between two links that differ only in that number, there are only such links.
	Serial bool
}

// SerialDigits is the length of a serial record's number.
const SerialDigits = 16

// A Link lets [Store.Linked] find a record. Its target need not be a record.
// No two links of one Type to one target have the same Order.
type Link struct{ Type, To, Order string }

// A Range is the keys, or link orders, from From up to but not including To.
// An empty To has no end.
type Range struct {
	From, To string
	Reverse  bool // from the last to the first
	Limit    int  // at most this many; zero for all
}

// Prefix returns the range of everything that starts with p, which must end
// with an ASCII character.
func Prefix(p string) Range {
	last := len(p) - 1
	return Range{From: p, To: p[:last] + string(p[last]+1)}
}

// A Store holds one tenant's records. Its methods are safe for concurrent use.
type Store interface {
	// Get returns those of the keys that exist, in the order asked.
	Get(ctx context.Context, keys []string) ([]Record, error)
	// Scan yields each range in turn, by Key. Several ranges cost one round trip.
	Scan(ctx context.Context, ranges ...Range) iter.Seq2[Record, error]
	// Linked yields the records that link to a target, by Order.
	Linked(ctx context.Context, typ, to string, r Range) iter.Seq2[Record, error]
	// Head returns a durable head, no earlier than that of any Append that has returned. It does not wait for the lock.
	Head(ctx context.Context) (uint64, error)
	// Append locks the head, calls build (which may read, and may be rerun), and
	// commits its records and the new head together and durably. An error from
	// build is returned as it is, and nothing is written. Where build gives
	// nothing to write, the head that it was given is durable once Append returns.
	Append(ctx context.Context, build func(head uint64) ([]Record, uint64, error)) error
	// Stage writes records without the lock. They mean nothing until an entry
	// names them, and are durable once any later Append has written. After a
	// failure, the first few of very many records may have been written.
	Stage(ctx context.Context, recs []Record) error
	// Purge deletes records and their links: personal values, abandoned loads.
	Purge(ctx context.Context, keys []string) error
}

// A Scrubber is a [Store] that has its files to itself.
type Scrubber interface {
	// Scrub returns once nothing that was purged is in any of them. It may rewrite them all.
	Scrub(ctx context.Context) error
}

// KeepScrubber returns a wrapper of a store that is a [Scrubber] if that store is one.
func KeepScrubber(wrapper, wrapped Store) Store {
	if files, canScrub := wrapped.(Scrubber); canScrub {
		return struct {
			Store
			Scrubber
		}{wrapper, files}
	}
	return wrapper
}

// ErrUnavailable is wrapped by every error that comes from the store itself.
var ErrUnavailable = errors.New("the store is unavailable")

// ErrLostEntries is wrapped by the error of whoever finds that commits which were once durable are gone,
// as after the promotion of a standby that lagged. A store that finds it may tell only one call of Head or Append.
var ErrLostEntries = errors.New("the store has lost entries of the log")

// ErrNewerFormat is wrapped by the error for data that a later release wrote.
// A store that processes share looks for that in each Head and Append.
var ErrNewerFormat = errors.New("upgrade Precept")

// Format is the version of the stored format that this release writes. Data from [oldestFormat] on is valid in it, and is
// only marked anew, so that no earlier release serves data whose kill switches, erasures, proposals or links it would not see.
const Format = 6

// oldestFormat is the format of the first release.
const oldestFormat = 5

// CheckFormat refuses data that a later release wrote, or a build from before the first release. A new store has format zero.
func CheckFormat(where string, found uint64) error {
	if found > 0 && found < oldestFormat {
		return fmt.Errorf("%s holds data in format version %d, which was never released, and this release reads from version %d on; "+
			"load its packs and facts into a new store", where, found, oldestFormat)
	}
	if found > Format {
		return fmt.Errorf("%s holds data in format version %d, and this release reads up to version %d; %w",
			where, found, Format, ErrNewerFormat)
	}
	return nil
}
