package ingest

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"errors"
	"hash/maphash"
	"io"
	"iter"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Fact is a line that fits the schema, with its defaults filled in and its personal values sealed.
type Fact struct {
	*storedv1.Fact
	Personal *storedv1.Personal // nil where it has none
}

// Times are the times that a load's lines default to, and are checked against.
type Times struct {
	Now  value.Instant
	AsOf *value.Instant // for the lines that have none; nil for Now

	ofAnswer bool // the lines are a live source's answer, which each read dates anew
}

// A FactFile is the lines of a JSONL file, or those that a map makes of another.
type FactFile struct {
	File
	// Digest identifies the lines, whatever the file's encoding and line ends. With
	// a map it is set, as Rows and Notes are, once [FactFile.Facts] has ended.
	Digest []byte
	Rows   uint64
	Notes  []string // on what was skipped

	lines       func(visit func(input.Line) error) error
	checked     []*storedv1.Fact // in place of lines
	maySnapshot bool             // some line may take its as_of from a snapshot
}

// ScanFacts makes the first pass over a file of facts, which gives its digest.
func ScanFacts(f File) (*FactFile, error) {
	file := &FactFile{File: f, lines: f.eachLine}
	err := file.visitAndDigest(func(l input.Line) error {
		file.maySnapshot = file.maySnapshot || maySnapshot(l.Text)
		return nil
	})
	return file, err
}

// CheckedFacts returns a file of facts that are already known to be valid, and hold no personal value.
func CheckedFacts(name string, facts []*storedv1.Fact) *FactFile {
	return &FactFile{File: File{Name: name}, checked: facts, lines: func(func(input.Line) error) error { return nil }}
}

// visitAndDigest visits the lines, and sets the digest if the file has none yet.
func (f *FactFile) visitAndDigest(visit func(input.Line) error) error {
	if f.Digest != nil {
		return f.lines(visit)
	}
	digest := sha256.New()
	err := f.lines(func(l input.Line) error {
		digest.Write(l.Text)
		digest.Write([]byte{'\n'})
		return visit(l)
	})
	if err == nil {
		f.Digest = digest.Sum(nil)
	}
	return err
}

// WriteJSONL writes the lines, without checking them.
func (f *FactFile) WriteJSONL(w io.Writer) error {
	out := bufio.NewWriter(w)
	err := f.lines(func(l input.Line) error {
		_, _ = out.Write(l.Text) // the next write gives the same error
		return out.WriteByte('\n')
	})
	return cmp.Or(err, out.Flush())
}

func (f File) eachLine(visit func(input.Line) error) error {
	r, err := f.Open()
	if err != nil {
		return err
	}
	for l, lineErr := range input.Lines(f.Name, r) {
		if err = lineErr; err == nil {
			err = visit(l)
		}
		if err != nil {
			break
		}
	}
	return errors.Join(err, r.Close())
}

var errStop = errors.New("stop")

// Facts yields the file's facts. The file is valid only if they end without an
// error, since two lines may be found to conflict after the last.
func (f *FactFile) Facts(s *schema.Schema, times Times) iter.Seq2[Fact, error] {
	return func(yield func(Fact, error) bool) {
		for _, fact := range f.checked {
			if !yield(Fact{Fact: fact}, nil) {
				return
			}
		}
		if err := f.parse(s, times, yield); err != nil && !errors.Is(err, errStop) {
			yield(Fact{}, err)
		}
	}
}

func (f *FactFile) parse(s *schema.Schema, times Times, yield func(Fact, error) bool) error {
	p := &parser{schema: s, times: times}
	snapshots, err := f.findSnapshots(p)
	if err != nil {
		return err
	}
	conflicts := &conflictFinder{file: f.Name, seed: maphash.MakeSeed(), names: map[string]uint32{}}
	defer conflicts.close()
	err = f.visitAndDigest(func(l input.Line) error {
		parsed, err := p.parse(l)
		if err != nil {
			return l.Errorf("%v", err)
		}
		for _, part := range snapshots.apply(parsed) {
			if times.ofAnswer {
				part.removeDates()
			} else if err := part.setValidFrom(); err != nil {
				return l.Errorf("%v", err)
			}
			if err := conflicts.add(part); err != nil {
				return err
			}
			if !yield(part.sealed(), nil) {
				return errStop
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return conflicts.check()
}

// sealed returns the line with its personal values moved out of it, so that they can be erased.
func (l line) sealed() Fact {
	f := Fact{Fact: l.Fact}
	for _, p := range l.GetProps() {
		if l.fields[p.GetName()].HoldsPersonal() && p.GetJson() != "" {
			if f.Personal == nil {
				f.Personal = &storedv1.Personal{}
			}
			p.Seal, p.Json = record.Seal(f.Personal, p.GetJson()), ""
		}
	}
	return f
}
