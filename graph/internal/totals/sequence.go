package totals

import (
	"math/bits"
	"slices"
)

// block is how many terms the tree takes as one. Most sequences are shorter, and are only an array without pointers.
const block = 16

// A Sequence is terms under a Fenwick tree, so that each method takes
// logarithmic time. The zero value is empty. It is not safe for concurrent use.
type Sequence struct {
	terms []Term
	cells []Sum // the cell at i has the blocks from i&(i+1) to i, which are all full
	parts int   // that the cells have room for
}

// Len returns the number of terms and gaps.
func (q *Sequence) Len() int { return len(q.terms) }

// At returns the term at a position.
func (q *Sequence) At(i int) Term { return q.terms[i] }

// Weight estimates the sequence's bytes.
func (q *Sequence) Weight() int { return 16*cap(q.terms) + 24*cap(q.cells) + 32*q.parts }

// Append adds a term at the end.
func (q *Sequence) Append(t Term) {
	if q.terms = append(q.terms, t); len(q.terms)%block > 0 {
		return
	}
	i := len(q.cells)
	cell := q.blocks(nil, i&(i+1), i).plusAll(q.terms[i*block:])
	q.cells, q.parts = append(q.cells, cell), q.parts+cap(cell)
}

// Set replaces the term at a position.
func (q *Sequence) Set(position int, t Term) {
	old := q.terms[position]
	if old == t {
		return
	}
	q.terms[position] = t
	for i := position / block; i < len(q.cells); i |= i + 1 {
		q.parts -= cap(q.cells[i])
		q.cells[i] = q.cells[i].Minus(old).Plus(t)
		q.parts += cap(q.cells[i])
	}
}

// Sum adds to s the terms from one position up to, but not including, another.
func (q *Sequence) Sum(s Sum, from, to int) Sum {
	first, past := (from+block-1)/block, to/block
	if first >= past {
		return s.plusAll(q.terms[from:to])
	}
	return q.blocks(s.plusAll(q.terms[from:first*block]), first, past).plusAll(q.terms[past*block : to])
}

// blocks is [Sequence.Sum] of whole blocks.
func (q *Sequence) blocks(s Sum, from, to int) Sum {
	for ; to > from; to &= to - 1 {
		for _, p := range q.cells[to-1] {
			s = s.with(p)
		}
	}
	for ; from > to; from &= from - 1 {
		for _, p := range q.cells[from-1] {
			s = s.with(p.negated())
		}
	}
	return s
}

// Before returns the last position before i that is no gap, or -1.
func (q *Sequence) Before(i int) int {
	if found := q.last(i/block*block, i); found >= 0 {
		return found
	}
	rank := 0
	for i /= block; i > 0; i &= i - 1 {
		rank += q.cells[i-1].Count()
	}
	if rank == 0 {
		return -1
	}
	for step := 1 << bits.Len(uint(len(q.cells))); step > 0; step >>= 1 {
		if i+step > len(q.cells) {
			continue
		}
		if n := q.cells[i+step-1].Count(); n < rank {
			i, rank = i+step, rank-n
		}
	}
	return q.last(i*block, (i+1)*block)
}

func (q *Sequence) last(from, to int) int {
	for i, t := range slices.Backward(q.terms[from:to]) {
		if t.kind != nothing {
			return from + i
		}
	}
	return -1
}
