package ingest

import (
	"os"
	"testing"
)

func TestBucketsGiveBackWhatTheySpilled(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	var p buckets
	const n = 2*maxInMemory + 7
	for i := range uint64(n) {
		p.put(valueHash{subject: i * 31, value: ^i, line: uint32(i), name: uint32(i % 5)})
		if err := p.spillIfFull(); err != nil {
			t.Fatal(err)
		}
	}
	seen, next := make([]bool, n), uint64(0)
	err := p.each(func(bucket []valueHash) {
		for _, c := range bucket {
			i := uint64(c.line)
			if seen[i] || c != (valueHash{i * 31, ^i, c.line, c.line % 5}) || c.subject%bucketCount != next {
				t.Fatalf("bucket %d has %+v", next, c)
			}
			seen[i] = true
		}
		next++
	})
	for i, found := range seen {
		if !found || err != nil {
			t.Fatalf("claim %d was lost: %v", i, err)
		}
	}
	p.close()
	if left, err := os.ReadDir(dir); len(p.spills) != 2 || len(left) > 0 || err != nil {
		t.Errorf("%d spills left %v, %v", len(p.spills), left, err)
	}
}
