// Package manual checks the project's Markdown against the product: it follows the pages as a reader would, and checks
// their links and the commands that they name. The clients' own tests run the pages on Python, TypeScript and Go.
package manual

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/precept-graph/precept/internal/test/rig"
)

const root = "../.."

// A page is what the tests need of a Markdown file.
type page struct {
	path     string // from the root
	headings []string
	links    []passage
	spans    []passage // of code, within a line
	blocks   []block   // for a shell
}

// A passage is some text, and the file and line at which it starts.
type passage struct{ place, text string }

// A block is commands. The fenced text or JSON that comes right after it is what they print.
type block struct {
	passage
	shown string
}

func readPage(t *testing.T, path string) *page {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(root, path))
	rig.Check(t, err)
	p := &page{path: path}
	at := func(n ast.Node, text string) passage {
		return passage{fmt.Sprintf("%s:%d", path, 1+bytes.Count(source[:max(n.Pos(), 0)], []byte("\n"))), text}
	}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	rig.Check(t, ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.Heading:
			p.headings = append(p.headings, wordsOf(n, source))
		case *ast.Link:
			p.links = append(p.links, at(n, string(n.Destination)))
		case *ast.Image:
			p.links = append(p.links, at(n, string(n.Destination)))
		case *ast.CodeSpan:
			p.spans = append(p.spans, at(n, wordsOf(n, source)))
		}
		if commands := fenced(n, source, "sh"); commands != "" {
			p.blocks = append(p.blocks, block{at(n, commands), fenced(n.NextSibling(), source, "text") + fenced(n.NextSibling(), source, "json")})
		}
		return ast.WalkContinue, nil
	}))
	return p
}

// fenced returns the lines of a fenced block in a language, and nothing for any other node.
func fenced(n ast.Node, source []byte, language string) string {
	if code, ok := n.(*ast.FencedCodeBlock); ok && string(code.Language(source)) == language {
		return string(code.Lines().Value(source))
	}
	return ""
}

func wordsOf(n ast.Node, source []byte) (words string) {
	if leaf, ok := n.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		words += wordsOf(child, source)
	}
	return words
}

// allPages reads every Markdown file but those of installed packages and hidden folders.
func allPages(t *testing.T) (pages []*page) {
	t.Helper()
	rig.Check(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch name := filepath.Base(path); {
		case name == "node_modules" || path != "." && strings.HasPrefix(name, ".") && entry.IsDir():
			return fs.SkipDir
		case strings.HasSuffix(name, ".md"):
			pages = append(pages, readPage(t, path))
		}
		return err
	}))
	return pages
}
