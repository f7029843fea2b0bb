package ingest

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest/internal/mapping"
	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Map turns the rows of one kind of file into facts. It is safe for concurrent use.
type Map struct {
	// Stored is the map as a pack's entry holds it. It is nil for a built-in one.
	Stored *storedv1.Map

	parsed       *mapping.Map
	neededSchema *storedv1.Schema
}

// ParseMap reads a map's file.
func ParseMap(f File) (*Map, error) {
	text, err := f.read()
	if err != nil {
		return nil, err
	}
	parsed, err := mapping.Parse(text)
	if err != nil {
		return nil, err
	}
	return &Map{parsed: parsed, Stored: &storedv1.Map{Name: parsed.Name.GetText(), File: f.Name, Text: text.Text}}, nil
}

// BuiltinMaps lists the names of the built-in maps.
func BuiltinMaps() []string { return mapping.BuiltinNames() }

// BuiltinMap returns a built-in map. Its error for an unknown name offers the others too.
func BuiltinMap(name string, others ...string) (*Map, error) {
	parsed, needs, err := mapping.Builtin(name)
	if parsed == nil && err == nil {
		err = input.Errorf("there is no map %s%s", input.Quote(name), input.Hint(name, append(BuiltinMaps(), others...)))
	}
	if err != nil {
		return nil, err
	}
	return &Map{parsed: parsed, neededSchema: needs}, nil
}

// Name returns the name that the map gives itself.
func (m *Map) Name() string { return m.parsed.Name.GetText() }

// Dated reports whether each of the map's facts can take its as_of from its row.
func (m *Map) Dated() bool { return m.parsed.Dated() }

// Current reports whether a file counts as up to date when it is loaded, however old its rows are.
func (m *Map) Current() bool { return m.parsed.Current }

// A Conversion is a map with the settings of one load.
type Conversion struct {
	Map      *Map
	Source   string            // in place of the map's, unless empty
	Options  map[string]string // how to read the file, by a map's keys, such as "date_order"
	AsOf     *value.Instant    // for the facts that get none from their row; may be nil
	Snapshot bool              // the file is the whole of what the map's "snapshot" names
	Key      HashKey
}

func (c Conversion) source() string { return cmp.Or(c.Source, c.Map.parsed.Source.GetText()) }

// MissingSchema returns what a schema lacks of the one that a built-in map needs, or nil.
// It declares no source but the map's own, since a misspelt one could never be removed.
func (c Conversion) MissingSchema(s *schema.Schema) *storedv1.Schema {
	if c.Map.neededSchema == nil || s.Sources[c.source()] == nil && c.source() != c.Map.parsed.Source.GetText() {
		return nil
	}
	return mapping.MissingSchema(c.Map.neededSchema, s, c.source())
}

// CheckSchema returns the ways in which the map's facts could not fit a schema.
func (c Conversion) CheckSchema(s *schema.Schema) error {
	return c.Map.parsed.CheckSchema(s, c.source())
}

// Open returns the facts that a file gives. It reads nothing yet.
func (c Conversion) Open(f File) *FactFile {
	file := &FactFile{File: f, maySnapshot: c.Map.parsed.SnapshotMayRedate(c.Snapshot)}
	note := func(text string) {
		const maxNotes = 20
		if len(file.Notes) < maxNotes && !slices.Contains(file.Notes, text) {
			file.Notes = append(file.Notes, text)
		}
	}
	file.lines = func(visit func(input.Line) error) error {
		stats, err := c.Map.parsed.Convert(mapping.Job{
			File: rows.File{Name: f.Name, Open: f.Open, Note: note}, Options: c.Options,
			Source: c.source(), AsOf: c.AsOf, Snapshot: c.Snapshot, Hash: c.Key.hasher(),
		}, visit)
		file.Rows = stats.Rows
		if err == nil && stats.RowsWithoutFact > 0 {
			note(fmt.Sprintf("%s: the map makes no fact of %d of the %d rows", f.Name, stats.RowsWithoutFact, stats.Rows))
		}
		if len(stats.Unsaid) > 0 {
			note(fmt.Sprintf("%s: for lack of a column, rows say nothing of %s", f.Name, strings.Join(stats.Unsaid, ", ")))
		}
		return err
	}
	return file
}

// A HashKey returns the secret with which a map's hash() makes ids. It is called only when one is needed.
type HashKey func() ([]byte, error)

// A hashed id is "hk", a fingerprint of its key (the mark), a hyphen and the hash, all in hexadecimal.
const (
	hashPrefix = "hk"
	markBytes  = 3
	hashBytes  = 16
	markLength = len(hashPrefix) + 2*markBytes
)

// ID returns the id that a map's hash() makes of a text, whatever its letter case, its invisible characters and the space around it.
func (k HashKey) ID(text string) (string, error) { return k.hasher()(text) }

// hasher returns [HashKey.ID] for one goroutine to call often.
func (k HashKey) hasher() func(string) (string, error) {
	var mac hash.Hash
	var mark string
	sum := func(text string, length int) string {
		mac.Reset()
		mac.Write([]byte(text))
		return hex.EncodeToString(mac.Sum(nil)[:length])
	}
	return func(text string) (string, error) {
		if k == nil {
			return "", input.Errorf("the map uses hash(), and there is no key; set PRECEPT_HASH_KEY")
		}
		if mac == nil {
			key, err := k()
			if err != nil {
				return "", input.Errorf("the map uses hash(): %v", err)
			}
			mac = hmac.New(sha256.New, key)
			mark = hashPrefix + sum("", markBytes)
		}
		if text = norm.NFC.String(strings.ToLower(strings.TrimSpace(schema.Visible(text)))); text == "" {
			return "", errors.New("an empty text has no id")
		}
		return mark + "-" + sum(text, hashBytes), nil
	}
}

// KeyFingerprint returns the mark of the key that made an id, or "" for an id that is no hash.
func KeyFingerprint(id string) string {
	const digits = "0123456789abcdef"
	if len(id) != markLength+1+2*hashBytes || !strings.HasPrefix(id, hashPrefix) || strings.Trim(id[len(hashPrefix):], digits) != "-" {
		return ""
	}
	return id[:markLength]
}
