package input

import (
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// sourceText returns the source lines of a scalar that was quoted or folded, or ""
// where the source is the text itself.
func (d *document) sourceText(n *yaml.Node, text string) string {
	first := d.restOfLine(n)
	if strings.HasPrefix(first, text) {
		return ""
	}
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		first = ""
	}
	first = clip(first, 2*len(text)+200) // the line may go on with any number of other values
	lines := []string{first}
	missing := nonSpaceBytes(text) - nonSpaceBytes(first)
	for i := n.Line; i < len(d.lines) && missing > 0; i++ {
		lines = append(lines, d.lines[i])
		missing -= nonSpaceBytes(d.lines[i])
	}
	return strings.Join(lines, "\n")
}

func nonSpaceBytes(s string) int { return len(strings.Join(strings.Fields(s), "")) }

// PlaceInText returns the place of the code point at offset in a text. YAML's quoting
// and folding add marks and change white space, but keep the rest in order.
func PlaceInText(t *storedv1.Text, offset int) *storedv1.Place {
	p := &storedv1.Place{File: t.GetPlace().GetFile(), Line: t.GetPlace().GetLine(), Column: t.GetPlace().GetColumn()}
	written := []rune(t.GetPlace().GetWritten())
	if len(written) == 0 {
		p.Column += uint32(offset)
		return p
	}
	step := func() {
		p.Column++
		if written[0] == '\n' {
			p.Line, p.Column = p.GetLine()+1, 1
		}
		written = written[1:]
	}
	for i, r := range []rune(t.GetText()) {
		if unicode.IsSpace(r) {
			continue
		}
		for len(written) > 0 && written[0] != r {
			step()
		}
		if i >= offset || len(written) == 0 {
			break
		}
		step()
	}
	return p
}

// EqualIgnoringPlaces reports whether two declarations differ at most in where they were written.
func EqualIgnoringPlaces(a, b proto.Message) bool {
	return proto.Equal(withoutPlaces(a), withoutPlaces(b))
}

func withoutPlaces(m proto.Message) proto.Message {
	m = proto.Clone(m)
	_ = protorange.Range(m.ProtoReflect(), func(p protopath.Values) error { // it fails only if this does
		if msg, ok := p.Index(-1).Value.Interface().(interface{ Interface() proto.Message }); ok {
			if t, ok := msg.Interface().(*storedv1.Text); ok && t != nil {
				t.Place = nil
			}
		}
		return nil
	})
	return m
}
