// Package input reads what users write: text in any Unicode encoding, and
// strict YAML. Its errors say where, what, and what to do. What the text
// means is left to the packages that call it.
package input

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An Error is a fault in what a user gave, as opposed to one in Precept or its store.
type Error struct {
	File         string
	Line, Column int // from 1; zero where unknown
	Message      string
	Choices      []string // what could have stood there, where that is a fixed list
}

func (e *Error) Error() string {
	where := e.File
	for _, n := range []int{e.Line, e.Column} {
		if n > 0 {
			where += fmt.Sprintf(":%d", n)
		}
	}
	if where == "" {
		return e.Message
	}
	return where + ": " + e.Message
}

// Errorf returns an [Error] that belongs to no file.
func Errorf(format string, args ...any) error {
	return &Error{Message: fmt.Sprintf(format, args...)}
}

// At returns an [Error] at a place.
func At(p *storedv1.Place, format string, args ...any) error {
	return &Error{File: p.GetFile(), Line: int(p.GetLine()), Column: int(p.GetColumn()), Message: fmt.Sprintf(format, args...)}
}

// Problems collects the errors and the warnings of reading some files, so that a user
// sees them all at once. The zero value is ready to use.
type Problems struct {
	errs     []error
	Warnings []string
	// CutShort repeats the warnings about a value that YAML ended at a number such as "#7", for a caller that can refuse it.
	CutShort []error
}

const maxErrors = 20

// Add records an error, unless it is nil or was already recorded.
func (p *Problems) Add(err error) {
	if err != nil && len(p.errs) < maxErrors && !slices.ContainsFunc(p.errs, func(e error) bool { return e.Error() == err.Error() }) {
		p.errs = append(p.errs, err)
	}
}

// Errorf records an error at a place.
func (p *Problems) Errorf(at *storedv1.Place, format string, args ...any) {
	p.Add(At(at, format, args...))
}

// Warnf records a likely mistake at a place.
func (p *Problems) Warnf(at *storedv1.Place, format string, args ...any) {
	if w := At(at, format, args...).Error(); !slices.Contains(p.Warnings, w) {
		p.Warnings = append(p.Warnings, w)
	}
}

// Err returns the errors, one a line, or nil.
func (p *Problems) Err() error { return errors.Join(p.errs...) }

// Hint returns the clause that ends a message about an unknown name: the
// nearest known name, or else all of them where they are few.
func Hint(name string, known []string) string {
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	best, bestDistance := "", len(name)/3+2
	for _, k := range known {
		if len(name) > 2*len(k)+4 {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(k)); d < bestDistance {
			best, bestDistance = k, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("; did you mean %q?", best)
	case len(known) > 0 && len(known) <= 16:
		return "; choose from " + strings.Join(known, ", ")
	}
	return ""
}

// HintFromKeys is [Hint] where the known names are a map's keys.
func HintFromKeys[T any](name string, known map[string]T) string {
	return Hint(name, slices.Collect(maps.Keys(known)))
}

// Quote quotes a user's text for a message, and cuts a long one short.
func Quote(s string) string {
	const maxBytes = 60
	if len(s) > maxBytes {
		return fmt.Sprintf("%q…", clip(s, maxBytes))
	}
	return fmt.Sprintf("%q", s)
}
