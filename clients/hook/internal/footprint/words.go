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

// ambiguousGlob matches the patterns whose matches depend on the shell, its version or its locale, or on a link before "..".
var ambiguousGlob = regexp.MustCompile(`\*\*|\[|\.\.|(?:^|[/{,])["'\\]*\.["']*[*?]`)

// Bash expands braces as text, before it reads a "$" or a quote, so only plain ones are followed.
var (
	braces      = regexp.MustCompile(`(?s)\{.*(?:,|\.\.).*\}`)
	plainBraces = regexp.MustCompile(`^(?:\$HOME/)?(?:[^{}$\\'"]|\{[^{}$\\'",]*(?:,[^{}$\\'",]*)+\}|\{(?:0|[1-9]\d*)\.\.(?:0|[1-9]\d*)\})*$`)
)

var joinedOption = regexp.MustCompile(`^--[a-z-]+=`)

// unknownPart stands in a word for a part whose value is not known.
const unknownPart = "…"

// A staticWord can be expanded without running anything.
type staticWord struct {
	*syntax.Word
	source string
}

// hasBraces reports whether the shell may make several words of one by its braces.
func (w staticWord) hasBraces() bool {
	return braces.MatchString(w.source) && slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		unquoted, ok := part.(*syntax.Lit)
		return ok && strings.Contains(unquoted.Value, "{")
	})
}

// staticWords notes the parts of some words whose values only running them would tell, and returns the words without those parts.
func (s *script) staticWords(words []*syntax.Word, dirs []string) (static []staticWord) {
	for _, w := range words {
		static = append(static, staticWord{&syntax.Word{Parts: s.staticParts(w.Parts, dirs, false)}, s.source(w)})
	}
	return static
}

func (s *script) staticParts(parts []syntax.WordPart, dirs []string, quoted bool) (static []syntax.WordPart) {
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
			part = &syntax.DblQuoted{Parts: s.staticParts(p.Parts, dirs, true)}
		default:
			text, isConstant := s.constantText(p)
			switch {
			case isConstant && quoted: // without quotes, it is split and its patterns are expanded
				part = &syntax.SglQuoted{Value: text}
			case s.isPlainVariable(p):
			case s.Confined:
				part = s.confinedPart(p, dirs)
			default:
				s.opaque(p, dirs)
				part = &syntax.Lit{Value: unknownPart}
			}
		}
		static = append(static, part)
	}
	return static
}

// isPlainVariable reports whether a part is the home folder or the last exit status. zsh would read on into ":" or "[".
func (s *script) isPlainVariable(part syntax.WordPart) bool {
	source, after := s.source(part), s.text[min(int(part.End().Offset()), len(s.text)):]
	return (source == "$HOME" || source == "${HOME}" || source == "$?") && strings.IndexAny(after, ":[") != 0
}

// expand returns the fields that the shell would make of some words in a folder.
func (s *script) expand(words []staticWord, dir string) (fields []string) {
	for _, w := range words {
		hasExitStatus, braced := strings.Contains(w.source, "$?"), w.hasBraces()
		globbed := false
		if hasExitStatus && (len(fields) == 0 || fields[0] != "echo") || braced && !plainBraces.MatchString(w.source) {
			s.unseen("%s", w.source)
		}
		config := &expand.Config{
			Env: s.environ(dir),
			ReadDir2: func(name string) ([]fs.DirEntry, error) {
				s.current.globs, globbed = true, true
				if ambiguousGlob.MatchString(w.source) {
					s.unseen("what %s matches", w.source)
				}
				entries, err := os.ReadDir(name)
				s.entries += len(entries) + 1
				if s.entries > maxEntries {
					s.unseen("what %s matches", w.source)
					return nil, fs.ErrNotExist
				} else if err != nil {
					return nil, fs.ErrNotExist
				}
				return entries, nil
			},
		}
		for field, err := range expand.FieldsSeq(config, w.Word) {
			if err != nil || len(fields) > maxItems {
				s.unseen("all that %s stands for", w.source)
				return append(fields, unknownPart)
			}
			fields = append(fields, strings.ToValidUTF8(field, unknownPart))
			looksLikeOption := globbed && strings.HasPrefix(field, "-") && !joinedOption.MatchString(w.source)
			if fields[len(fields)-1] != field {
				s.unseen("a word that is not UTF-8")
			} else if braced && field == "" || looksLikeOption { // either shifts the words after it
				s.unseen("what %s stands for", w.source)
			} else if globbed {
				s.current.matches = append(s.current.matches, field)
			}
		}
	}
	return fields
}
