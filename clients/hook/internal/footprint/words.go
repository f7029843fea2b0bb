package footprint

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// disputedGlob matches the patterns whose matches turn on the shell, its version or its locale, or on a link before "..".
var disputedGlob = regexp.MustCompile(`\*\*|\[|\.\.|(?:^|[/{,])["'\\]*\.["']*[*?]`)

// Bash expands braces as text, before it reads a "$" or a quote, so only plain ones are followed.
var (
	braces      = regexp.MustCompile(`(?s)\{.*(?:,|\.\.).*\}`)
	plainBraces = regexp.MustCompile(`^(?:\$HOME/)?(?:[^{}$\\'"]|\{[^{}$\\'",]*(?:,[^{}$\\'",]*)+\}|\{(?:0|[1-9]\d*)\.\.(?:0|[1-9]\d*)\})*$`)
)

var joinedOption = regexp.MustCompile(`^--[a-z-]+=`)

// unknowable stands in a word for a part whose value is not known.
const unknowable = "…"

// A word is one that can be expanded without running anything.
type word struct {
	*syntax.Word
	source string
}

// hasBraces reports whether the shell may make several words of one by its braces.
func (w word) hasBraces() bool {
	return braces.MatchString(w.source) && slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		unquoted, is := part.(*syntax.Lit)
		return is && strings.Contains(unquoted.Value, "{")
	})
}

// knowable notes the parts of some words that only running them would tell, and returns the words without those.
func (s *script) knowable(words []*syntax.Word, dirs []string) (known []word) {
	for _, w := range words {
		known = append(known, word{&syntax.Word{Parts: s.knowableParts(w.Parts, dirs)}, s.source(w)})
	}
	return known
}

func (s *script) knowableParts(parts []syntax.WordPart, dirs []string) (known []syntax.WordPart) {
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
		case *syntax.SglQuoted:
			if p.Dollar {
				s.opaque(p, dirs)
			}
		case *syntax.DblQuoted:
			if p.Dollar { // it may be translated
				s.unseen("%s", s.source(p))
			}
			part = &syntax.DblQuoted{Parts: s.knowableParts(p.Parts, dirs)}
		default:
			if !s.isPlainVariable(p) {
				s.opaque(p, dirs)
				part = &syntax.Lit{Value: unknowable}
			}
		}
		known = append(known, part)
	}
	return known
}

// isPlainVariable reports whether a part is the home folder or the last exit status. zsh would read on into ":" or "[".
func (s *script) isPlainVariable(part syntax.WordPart) bool {
	source, after := s.source(part), s.text[min(int(part.End().Offset()), len(s.text)):]
	return (source == "$HOME" || source == "${HOME}" || source == "$?") && strings.IndexAny(after, ":[") != 0
}

// expand returns the fields that the shell would make of some words in a folder.
func (s *script) expand(words []word, dir string) (fields []string) {
	for _, w := range words {
		status, braced, globbed := strings.Contains(w.source, "$?"), w.hasBraces(), false
		if status && (len(fields) == 0 || fields[0] != "echo") || braced && !plainBraces.MatchString(w.source) {
			s.unseen("%s", w.source)
		}
		config := &expand.Config{
			Env: expand.ListEnviron("HOME="+s.Home, "PWD="+dir, "?=0"),
			ReadDir2: func(name string) ([]fs.DirEntry, error) {
				s.current.globs, globbed = true, true
				if disputedGlob.MatchString(w.source) {
					s.unseen("what %s matches", w.source)
				}
				entries, err := os.ReadDir(name)
				if s.entries += len(entries) + 1; s.entries > mostEntries {
					s.unseen("what %s matches", w.source)
					return nil, fs.ErrNotExist
				} else if err != nil {
					return nil, fs.ErrNotExist
				}
				return entries, nil
			},
		}
		for field, err := range expand.FieldsSeq(config, w.Word) {
			if err != nil || len(fields) > most {
				s.unseen("all that %s stands for", w.source)
				return fields
			}
			fields = append(fields, strings.ToValidUTF8(field, unknowable))
			if fields[len(fields)-1] != field {
				s.unseen("a word that is not UTF-8")
			} else if braced && field == "" || globbed && strings.HasPrefix(field, "-") && !joinedOption.MatchString(w.source) { // either shifts the words after it
				s.unseen("what %s stands for", w.source)
			} else if globbed {
				s.current.matches = append(s.current.matches, field)
			}
		}
	}
	return fields
}
