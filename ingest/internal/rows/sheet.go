package rows

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"
)

// storedRow is a row as a sheet's XML has it.
type storedRow struct {
	Number int          `xml:"r,attr"`
	Cells  []storedCell `xml:"c"`
}

type storedCell struct {
	Name    string   `xml:"r,attr"`
	Type    string   `xml:"t,attr"`
	Style   int      `xml:"s,attr"`
	Value   *string  `xml:"v"`
	Inline  richText `xml:"is"`
	Formula *struct {
		Kind  string `xml:"t,attr"`
		Range string `xml:"ref,attr"`
	} `xml:"f"`
}

type richText struct {
	Text string   `xml:"t"`
	Runs []string `xml:"r>t"`
}

func (t richText) String() string { return unescape(t.Text + strings.Join(t.Runs, "")) }

// unescape reads the characters that a workbook writes as _x000D_.
func unescape(s string) string {
	if !strings.Contains(s, "_x") {
		return s
	}
	var units []uint16
	for runes, i := []rune(s), 0; i < len(runes); i++ {
		if rest := runes[i:]; len(rest) >= 7 && rest[0] == '_' && rest[1] == 'x' && rest[6] == '_' {
			if unit, err := strconv.ParseUint(string(rest[2:6]), 16, 16); err == nil {
				units = append(units, uint16(unit))
				i += 6
				continue
			}
		}
		units = utf16.AppendRune(units, runes[i])
	}
	return string(utf16.Decode(units))
}

// sheetSource returns the rows of a sheet, hidden ones too.
func (w *workbook) sheetSource(name string) (recordSource, error) {
	var content []byte
	for _, sheet := range w.book.WorkBook.Sheets.Sheet {
		if sheet.Name == name {
			content = w.part(w.paths[sheet.ID])
		}
	}
	merges, ok := mergesOf(content)
	if !ok || len(content) == 0 {
		return nil, w.damaged(0)
	}
	rows := elementsOf(content)
	staleResults := needsRecalculation(w.part("workbook.xml"), "calcPr") || needsRecalculation(afterRows(content), "sheetCalcPr")
	var results formulaCells
	var cells []cell
	var open []mergedRange // those that started above this row
	line := 0
	return func() (record, error) {
		var row storedRow
		switch err := rows.next("row", &row); {
		case errors.Is(err, io.EOF):
			return record{}, io.EOF
		case errors.Is(err, errLongRow):
			return record{}, w.errorf(line+1, "the row is longer than %d bytes", maxRow)
		case err != nil || row.Number != 0 && row.Number <= line:
			return record{}, w.damaged(line + 1)
		}
		line = max(line+1, row.Number)
		cells = cells[:0]
		position := 0
		for _, stored := range row.Cells {
			position++
			if stored.Name != "" {
				position, _, _ = excelize.CellNameToCoordinates(stored.Name) // which is -1 for a bad name
			}
			c, ok := w.cell(stored)
			if !ok || position <= len(cells) || position > maxColumns {
				return record{}, w.damaged(line)
			}
			if staleResults && results.includes(stored, position, line) {
				c = cell{text: lostStaleResult, form: formLost}
			}
			if c.text != "" {
				cells = append(append(cells, make([]cell, position-1-len(cells))...), c)
			}
		}
		for ; len(merges) > 0 && merges[0].top < line; merges = merges[1:] {
			open = append(open, merges[0])
		}
		open = slices.DeleteFunc(open, func(m mergedRange) bool { return m.bottom < line })
		for _, m := range open {
			cells = append(cells, make([]cell, max(0, m.left-len(cells)))...)
			cells[m.left-1] = cell{form: formMerged}
		}
		return record{line: line, cells: cells}, nil
	}, nil
}

// xmlElements decodes the elements of an XML document one at a time. None may be longer than a row.
type xmlElements struct {
	limiter *rowLimiter
	decoder *xml.Decoder
}

func elementsOf(document []byte) xmlElements {
	m := &rowLimiter{text: bytes.NewReader(document)}
	return xmlElements{m, xml.NewDecoder(m)}
}

// next decodes the next element of a name.
func (e xmlElements) next(name string, into any) error {
	for {
		e.limiter.beginRow(e.limiter.offset)
		token, err := e.decoder.Token()
		if err != nil {
			return err
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == name {
			return e.decoder.DecodeElement(into, &start)
		}
	}
}

// A mergedRange is cells of several rows that show as one.
type mergedRange struct{ left, top, bottom int }

// mergesOf returns a sheet's merges from the top down. They are stored after its rows.
func mergesOf(sheet []byte) (merges []mergedRange, ok bool) {
	for after := elementsOf(afterRows(sheet)); ; {
		var stored struct {
			Range string `xml:"ref,attr"`
		}
		if after.next("mergeCell", &stored) != nil { // the sheet's closing tag, if nothing else
			slices.SortFunc(merges, func(a, b mergedRange) int { return a.top - b.top })
			return merges, true
		}
		first, last, _ := strings.Cut(stored.Range, ":")
		left, top, err := excelize.CellNameToCoordinates(first)
		if err != nil {
			return nil, false
		}
		if _, bottom, _ := excelize.CellNameToCoordinates(last); bottom > top {
			merges = append(merges, mergedRange{left, top, bottom})
		}
	}
}

func (w *workbook) cell(c storedCell) (_ cell, ok bool) {
	var text string
	if c.Value != nil {
		text = *c.Value
	}
	switch {
	case c.Type == "inlineStr":
		return cell{text: c.Inline.String()}, true
	case c.Formula != nil && (c.Value == nil || text == "" && c.Type != "str"):
		return cell{text: lostNoResult, form: formLost}, true
	case text == "":
		return cell{}, true
	}
	switch c.Type {
	case "s":
		i, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || i < 0 || i >= len(w.strings) {
			return cell{}, false
		}
		return cell{text: w.strings[i]}, true
	case "str":
		return cell{text: unescape(text)}, true
	case "b":
		b, err := strconv.ParseBool(text)
		return cell{text: strconv.FormatBool(b)}, err == nil
	case "e":
		return cell{text: text, form: formLost}, true
	case "d":
		return cell{text: text, form: formDate}, true
	}
	return w.numberCell(text, c.Style)
}

// calcProperties are what a workbook or a sheet says of the results that it stores for its formulas.
// A program that writes formulas and cannot compute them stores a 0, and sets one of these.
type calcProperties struct {
	OnLoad    string `xml:"fullCalcOnLoad,attr"`
	Completed string `xml:"calcCompleted,attr"`
	Mode      string `xml:"calcMode,attr"`
	Engine    string `xml:"calcId,attr"`
}

// needsRecalculation reports whether the named element of an XML document says that the stored results may be wrong.
func needsRecalculation(document []byte, element string) bool {
	var c calcProperties
	return elementsOf(document).next(element, &c) == nil &&
		(equalsAnyFold(c.OnLoad, "1", "true") || equalsAnyFold(c.Completed, "0", "false") || c.Mode == "manual" || c.Engine == "0")
}

// afterRows returns what a sheet stores after its rows.
func afterRows(sheet []byte) []byte {
	return sheet[max(0, bytes.LastIndex(sheet, []byte("sheetData>"))):]
}

// formulaCells finds the cells whose values are the results of formulas. Of an array formula's cells, only the first has the formula.
type formulaCells struct{ arrays []cellRange }

type cellRange struct{ left, right, bottom int }

// includes reports whether a cell is a formula's result. It must be asked about the cells in their order.
func (r *formulaCells) includes(c storedCell, column, line int) bool {
	r.arrays = slices.DeleteFunc(r.arrays, func(a cellRange) bool { return a.bottom < line })
	if c.Formula == nil {
		return slices.ContainsFunc(r.arrays, func(a cellRange) bool { return a.left <= column && column <= a.right })
	}
	_, last, _ := strings.Cut(c.Formula.Range, ":")
	if right, bottom, err := excelize.CellNameToCoordinates(last); err == nil && c.Formula.Kind != "shared" {
		r.arrays = append(r.arrays, cellRange{column, right, bottom})
	}
	return true
}
