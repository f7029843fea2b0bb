package rows

import (
	"bytes"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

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
