package embedded

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/precept-graph/precept/graph/store"
)

// A linkRun is the links of one write's serial records that differ only in their numbers. It has the key and the value of
// its first link, and then runMark and the step to each further number. Most decisions share their action, verdict
// and agent with others of their batch, and each key that this saves is one that Pebble need not merge again and again.
type linkRun struct {
	first *store.Record
	link  *store.Link
	last  uint64
	steps []byte
}

// runMark is in no key, since it is no UTF-8.
const runMark = 0xff

var errBrokenRun = errors.New("a link is damaged")

// splitNumber splits a serial record's key, or an order of its links.
func splitNumber(text string) (prefix string, n uint64, ok bool) {
	var number [store.SerialDigits / 2]byte
	at := max(0, len(text)-store.SerialDigits)
	size, _ := hex.Decode(number[:], []byte(text[at:]))
	return text[:at], binary.BigEndian.Uint64(number[:]), size == len(number)
}

func withNumber(prefix string, n uint64) string {
	return string(hex.AppendEncode(append(make([]byte, 0, 64), prefix...), binary.BigEndian.AppendUint64(make([]byte, 0, 8), n)))
}

// linkRuns gathers the runs of one write. It keeps its memory for the next.
type linkRuns struct {
	all   []linkRun
	index map[store.Link]int // by their links without the numbers
}

// add takes the links of a serial record.
func (rs *linkRuns) add(r *store.Record) error {
	prefix, n, numbered := splitNumber(r.Key)
	for i, l := range r.Links {
		at := len(l.Order) - store.SerialDigits
		if !numbered || at < 0 || l.Order[at:] != r.Key[len(prefix):] {
			return fmt.Errorf("the serial record %q and its order %q do not end in one number", r.Key, l.Order)
		}
		l.Order = l.Order[:at]
		position, found := rs.index[l]
		if !found {
			rs.index[l] = len(rs.all)
			rs.all = append(rs.all, linkRun{first: r, link: &r.Links[i], last: n})
		} else if to := &rs.all[position]; n < to.last || to.first.Key[:len(to.first.Key)-store.SerialDigits] != prefix {
			return fmt.Errorf("the serial record %q cannot follow %q", r.Key, to.first.Key)
		} else if n > to.last {
			to.steps = binary.AppendUvarint(to.steps, n-to.last)
			to.last = n
		}
	}
	return nil
}

func (rs *linkRuns) reset() {
	clear(rs.all)
	clear(rs.index)
	if rs.index == nil {
		rs.index = map[store.Link]int{}
	}
	rs.all = rs.all[:0]
}

func (r *linkRun) appendValue(b []byte) []byte {
	b = append(b, r.first.Key...)
	if len(r.steps) == 0 {
		return b
	}
	return append(append(b, runMark), r.steps...)
}

// appendLinked appends the keys that a link, or a run, leads to within a range.
func appendLinked(keys []string, order string, value []byte, within store.Range) ([]string, error) {
	first, steps, isRun := bytes.Cut(value, []byte{runMark})
	if within.From <= order && order < within.To {
		keys = append(keys, string(first))
	}
	if !isRun {
		return keys, nil
	}
	keyPrefix, n, ok := splitNumber(string(first))
	orderPrefix, inOrder, _ := splitNumber(order)
	if !ok || inOrder != n {
		return nil, errBrokenRun
	}
	for len(steps) > 0 {
		step, size := binary.Uvarint(steps)
		if size <= 0 || n+step <= n {
			return nil, errBrokenRun
		}
		n, steps = n+step, steps[size:]
		if order := withNumber(orderPrefix, n); within.From <= order && order < within.To {
			keys = append(keys, withNumber(keyPrefix, n))
		}
	}
	return keys, nil
}

// visitLinked calls f with the key of each record that a range of one target's links leads to.
// The last link before the range may be a run that reaches into it.
func visitLinked(it *pebble.Iterator, space []byte, r store.Range, f func(key string) error) error {
	it.SetBounds(space, append(slices.Clip(space), r.To...))
	next, ok := it.Next, it.SeekPrefixGE(space) // which asks the tables' filters
	if ok && r.Reverse {
		next, ok = it.Prev, it.Last()
	} else if ok && string(it.Key()[len(space):]) < r.From {
		ok = it.SeekLT(append(slices.Clip(space), r.From...))
	}
	var keys []string
	for n := 0; ok; ok = next() {
		order := string(it.Key()[len(space):])
		value, err := it.ValueAndErr()
		if err == nil {
			keys, err = appendLinked(keys[:0], order, value, r)
		}
		if err != nil {
			return err
		} else if r.Reverse {
			slices.Reverse(keys)
		}
		for _, key := range keys {
			n++
			if r.Limit > 0 && n > r.Limit {
				return nil
			} else if err := f(key); err != nil {
				return err
			}
		}
		if r.Limit > 0 && n == r.Limit || r.Reverse && order <= r.From {
			return nil
		}
	}
	return it.Error()
}
