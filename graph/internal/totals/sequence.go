package totals

import (
	"math/bits"
	"slices"
)

// blockSize is how many terms the tree takes as one. Most sequences are shorter, and are only an array without pointers.
const blockSize = 16

// A Sequence is terms under a Fenwick tree, so that each method takes
// logarithmic time. The zero value is empty. It is not safe for concurrent use.
type Sequence struct {
	terms       []Term
	tree        []Sum // the node at i has the blocks from i&(i+1) to i, which are all full
	sumCapacity int   // how many sums the tree has room for
}

// Len returns the number of terms and gaps.
func (q *Sequence) Len() int { return len(q.terms) }

// At returns the term at a position.
func (q *Sequence) At(i int) Term { return q.terms[i] }

// Size estimates the sequence's bytes.
func (q *Sequence) Size() int { return 16*cap(q.terms) + 24*cap(q.tree) + 32*q.sumCapacity }

// Append adds a term at the end.
func (q *Sequence) Append(t Term) {
	if q.terms = append(q.terms, t); len(q.terms)%blockSize > 0 {
		return
	}
	i := len(q.tree)
	cell := q.sumBlocks(nil, i&(i+1), i).plusAll(q.terms[i*blockSize:])
	q.tree, q.sumCapacity = append(q.tree, cell), q.sumCapacity+cap(cell)
}

// Set replaces the term at a position.
func (q *Sequence) Set(position int, t Term) {
	old := q.terms[position]
	if old == t {
		return
	}
	q.terms[position] = t
	for i := position / blockSize; i < len(q.tree); i |= i + 1 {
		q.sumCapacity -= cap(q.tree[i])
		q.tree[i] = q.tree[i].Minus(old).Plus(t)
		q.sumCapacity += cap(q.tree[i])
	}
}

// Sum adds to s the terms from one position up to, but not including, another.
func (q *Sequence) Sum(s Sum, from, to int) Sum {
	first, end := (from+blockSize-1)/blockSize, to/blockSize
	if first >= end {
		return s.plusAll(q.terms[from:to])
	}
	return q.sumBlocks(s.plusAll(q.terms[from:first*blockSize]), first, end).plusAll(q.terms[end*blockSize : to])
}

// sumBlocks is [Sequence.Sum] of whole blocks.
func (q *Sequence) sumBlocks(s Sum, from, to int) Sum {
	for ; to > from; to &= to - 1 {
		for _, p := range q.tree[to-1] {
			s = s.with(p)
		}
	}
	for ; from > to; from &= from - 1 {
		for _, p := range q.tree[from-1] {
			s = s.with(p.negated())
		}
	}
	return s
}

// LastBefore returns the last position before i that is no gap, or -1.
func (q *Sequence) LastBefore(i int) int {
	if found := q.lastTerm(i/blockSize*blockSize, i); found >= 0 {
		return found
	}
	rank := 0
	for i /= blockSize; i > 0; i &= i - 1 {
		rank += q.tree[i-1].Count()
	}
	if rank == 0 {
		return -1
	}
	for step := 1 << bits.Len(uint(len(q.tree))); step > 0; step >>= 1 {
		if i+step > len(q.tree) {
			continue
		}
		if n := q.tree[i+step-1].Count(); n < rank {
			i, rank = i+step, rank-n
		}
	}
	return q.lastTerm(i*blockSize, (i+1)*blockSize)
}

func (q *Sequence) lastTerm(from, to int) int {
	for i, t := range slices.Backward(q.terms[from:to]) {
		if t.kind != gap {
			return from + i
		}
	}
	return -1
}
