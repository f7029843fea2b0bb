package ingest

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"iter"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/input"
	"github.com/precept-graph/precept/internal/record"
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
}

// A FactFile is a JSONL file that has been read once, for what bears on all its lines.
type FactFile struct {
	File
	// Digest identifies the file's lines, whatever its encoding and line ends.
	Digest []byte

	snapshots []input.Line // those that may be snapshots
}

func digestOf(text string) []byte {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(text, "\r\n", "\n")))
	return sum[:]
}

// Survey makes the first pass over a file of facts.
func Survey(f File) (*FactFile, error) {
	file, digest := &FactFile{File: f}, sha256.New()
	err := f.eachLine(func(l input.Line) error {
		digest.Write(l.Text)
		digest.Write([]byte{'\n'})
		if maySnapshot(l.Text) {
			l.Text = bytes.Clone(l.Text)
			file.snapshots = append(file.snapshots, l)
		}
		return nil
	})
	file.Digest = digest.Sum(nil)
	return file, err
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

// Facts yields the file's facts. The file is sound only if they end without an
// error, since two lines may be found to conflict after the last.
func (f *FactFile) Facts(s *schema.Schema, times Times) iter.Seq2[Fact, error] {
	return func(yield func(Fact, error) bool) {
		p, claims := newParser(s, times), newClaims(f.Name)
		snapshots := f.findSnapshots(p)
		err := f.eachLine(func(l input.Line) error {
			parsed, err := p.parse(l)
			if err != nil {
				return l.Errorf("%v", err)
			}
			for _, part := range snapshots.apply(parsed) {
				if err := part.settleInterval(); err != nil {
					return l.Errorf("%v", err)
				}
				claims.add(part)
				if !yield(part.sealed(), nil) {
					return errStop
				}
			}
			return nil
		})
		if err == nil {
			err = claims.check()
		}
		if err != nil && !errors.Is(err, errStop) {
			yield(Fact{}, err)
		}
	}
}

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
