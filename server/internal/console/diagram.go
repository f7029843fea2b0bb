package console

import (
	"fmt"
	"slices"
	"strings"
)

const (
	diagramWidth = 1100
	headingRoom  = 30
	boxGap       = 10
	lineHeight   = 18
	boxPadding   = 10
)

// A diagram is boxes in columns, with wires from each column to the one before it.
type diagram struct {
	Label   string
	Columns []*column
	Wires   []*wire
	Height  int
	boxes   int
}

type column struct {
	Title    string
	X, Width int
	Boxes    []*box
}

type box struct {
	ID, X, Y, Width, Height int
	Lines                   []line
	Tone                    string // a class, which gives its colour
	Link, Hint              string
}

// A line is of the class "name", "value" or "note".
type line struct {
	Class, Text string
	Y           int
	wraps       bool // it may take a second line before it is cut
}

type wire struct {
	Left, Right *box
	Tone        string
}

// add puts a box at the foot of a column. Its lines are cut to fit, and its hint has them whole.
func (d *diagram) add(c *column, tone, link string, lines ...line) *box {
	const maxHint = 600
	widthOfLetter := map[string]float64{"name": 7.3, "value": 7.7, "note": 6.5}
	d.boxes++
	b := &box{ID: d.boxes, X: c.X, Width: c.Width, Tone: tone, Link: link}
	var uncut []string
	for _, l := range lines {
		text := escapeControls(strings.Join(strings.Fields(clip(maxHint, l.Text)), " "), "")
		if text == "" {
			continue
		}
		uncut = append(uncut, text)
		for _, l.Text = range fit(text, int(float64(c.Width-2*boxPadding-4)/widthOfLetter[l.Class]), l.wraps) {
			l.Y = boxPadding + 13 + lineHeight*len(b.Lines)
			b.Lines = append(b.Lines, l)
		}
	}
	b.Hint = strings.Join(uncut, "\n")
	b.Height = 2*boxPadding + lineHeight*len(b.Lines)
	c.Boxes = append(c.Boxes, b)
	return b
}

// fit returns a text as one line of some letters, or as two.
func fit(text string, letters int, wraps bool) []string {
	first := clip(letters, text)
	if space := strings.LastIndex(first, " "); wraps && first != text && space > 0 {
		return []string{text[:space], clip(letters, text[space+1:])}
	}
	return []string{first}
}

// join draws one wire between two boxes. If they are already joined, the first tone is kept.
func (d *diagram) join(left, right *box, tone string) {
	if !slices.ContainsFunc(d.Wires, func(w *wire) bool { return w.Left == left && w.Right == right }) {
		d.Wires = append(d.Wires, &wire{left, right, tone})
	}
}

// arrange stacks each column, centred on the tallest.
func (d *diagram) arrange() *diagram {
	heights := make([]int, len(d.Columns))
	for i, c := range d.Columns {
		for _, b := range c.Boxes {
			heights[i] += b.Height + boxGap
		}
	}
	tallest := slices.Max(heights)
	for i, c := range d.Columns {
		y := headingRoom + (tallest-heights[i])/2
		for _, b := range c.Boxes {
			b.Y = y
			y += b.Height + boxGap
		}
	}
	slices.Reverse(d.Wires) // the first matter most, so they are drawn on top
	d.Height = headingRoom + tallest
	return d
}

// Width is that of every diagram, which the page scales.
func (*diagram) Width() int { return diagramWidth }

// Path runs from the right box to the left one, where its arrow is.
func (w *wire) Path() string {
	x1, y1 := w.Right.X, w.Right.Y+w.Right.Height/2
	x2, y2 := w.Left.X+w.Left.Width+2, w.Left.Y+w.Left.Height/2
	const tip = 6
	middle := (x1 + x2 + tip) / 2
	return fmt.Sprintf("M%d %dC%d %d %d %d %d %dH%dm5 -4l-5 4l5 4", x1, y1, middle, y1, middle, y2, x2+tip, y2, x2)
}
