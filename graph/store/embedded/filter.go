package embedded

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
)

// Most lists of links are empty, such as the earlier refunds of an order, and to find that out would read a block of each
// table that decisions have written. So a table's Bloom filter has the list of each link, where it has any other key whole.

// useFilters has Pebble write those filters, and read them and the ones of format 5.
func useFilters(opts *pebble.Options) {
	const bitsPerKey = 10
	comparer := *pebble.DefaultComparer // the order of keys is the same, and so is its name
	comparer.Split = lengthInFilter
	opts.Comparer = &comparer
	ours, old := listFilter{bloom.FilterPolicy(bitsPerKey)}, wholeKeyFilter{bloom.FilterPolicy(bitsPerKey)}
	opts.Levels[0].FilterPolicy = ours
	opts.Filters = map[string]pebble.FilterPolicy{ours.Name(): ours, old.Name(): old}
}

// lengthInFilter returns how much of a key a filter has: of a link, all but its order.
func lengthInFilter(key []byte) int {
	end := bytes.IndexByte(key, 0) + 1
	if !isLink(key) {
		return len(key)
	}
	for range 2 { // its type, and its target
		length := bytes.IndexByte(key[end:], 0)
		if length < 0 {
			return len(key)
		}
		end += length + 1
	}
	return end
}

func isLink(key []byte) bool {
	return bytes.HasPrefix(key[bytes.IndexByte(key, 0)+1:], []byte(linkSpace))
}

// A listFilter has a name of its own, since Pebble tells by that what a table's filter holds.
type listFilter struct{ pebble.FilterPolicy }

func (listFilter) Name() string { return "precept.LinkListBloomFilter" }

// A wholeKeyFilter is from format 5, and tells nothing of a list of links.
type wholeKeyFilter struct{ pebble.FilterPolicy }

func (f wholeKeyFilter) MayContain(kind pebble.FilterType, filter, key []byte) bool {
	return isLink(key) || f.FilterPolicy.MayContain(kind, filter, key)
}
