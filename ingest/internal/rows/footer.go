package rows

import (
	"slices"
	"strings"
	"unicode"

	"github.com/precept-graph/precept/graph/schema"
)

// maxFooter is the most rows that a footer may have.
const maxFooter = 100

// A footerFilter holds back the rows that may be a footer, until more data or the file's end shows what they are.
type footerFilter struct {
	*table
	emit func(record) error
	held []record
}

func (t *footerFilter) add(rec record) error {
	keep := t.skipFooter
	if keep < 0 && t.mayBeFooter(rec) {
		keep = maxFooter
	}
	if keep > 0 {
		t.held = append(t.held, rec.clone())
		return t.release(len(t.held) - keep)
	}
	if err := t.release(len(t.held)); err != nil {
		return err
	}
	return t.pass(rec)
}

// pass passes on a row as data.
func (t *footerFilter) pass(rec record) error {
	if err := t.checkWidth(rec); err != nil {
		return err
	}
	return t.emit(rec)
}

// release passes on the first n rows that are held, as data.
func (t *footerFilter) release(n int) error {
	for ; n > 0; n-- {
		rec := t.held[0]
		if t.skipFooter < 0 && isTotal(rec) {
			return t.errorf(rec.line, "this looks like a row of totals among the data; remove it, or if it is data, %s",
				setAdvice("skip_footer", "the number of rows after the data, or 0"))
		}
		if err := t.pass(rec); err != nil {
			return err
		}
		t.held = t.held[1:]
	}
	return nil
}

// finish skips the footer, which starts at a total, a remark or a blank row. A row
// of it that could be data, even data that was cut short, is an error.
func (t *footerFilter) finish() error {
	if t.skipFooter >= 0 {
		for _, rec := range t.held {
			t.notef(rec.line, "passed over, as skip_footer says")
		}
		return nil
	}
	start := slices.IndexFunc(t.held, func(rec record) bool {
		return rec.afterBlankRow || mayBeTotal(rec) || isRemark(rec) || t.isLoneCell(rec)
	})
	if start < 0 {
		return t.release(len(t.held))
	}
	if err := t.release(start); err != nil {
		return err
	}
	hasRemark := slices.ContainsFunc(t.held, isRemark)
	salesforce := slices.ContainsFunc(t.held, func(rec record) bool { return isRemark(rec) && strings.Contains(firstText(rec), "salesforce.com") })
	afterBlank := false
	for _, rec := range t.held {
		afterBlank = afterBlank || rec.afterBlankRow
		notData, oneCell := t.cannotBeData(rec), rec.filledCells(2) == 1 && t.nameCount > 1
		switch {
		case isTotal(rec) && (notData || len(strings.Fields(firstText(rec))) > 1):
		case isRemark(rec) && (notData || oneCell && (afterBlank || salesforce)):
		case afterBlank && oneCell && (salesforce || hasRemark && notData):
		case rec.err != nil:
			return rec.err
		default:
			return t.errorf(rec.line, "this row could be a footer, or data that is incomplete; %s",
				setAdvice("skip_footer", "the number of rows after the data, not counting blank ones, or to 0 if there are none"))
		}
	}
	for _, rec := range t.held {
		t.notef(rec.line, "passed over a footer or a row of totals")
	}
	return nil
}

func (t *table) mayBeFooter(rec record) bool {
	n := rec.filledCells(3)
	return rec.err != nil || len(rec.cells) != t.width && !t.isSheet || n == 1 && t.nameCount > 1 || n < 3 && isRemark(rec) || mayBeTotal(rec)
}

// cannotBeData reports whether a row could not be loaded if it were data.
func (t *table) cannotBeData(rec record) bool {
	return len(rec.cells) != t.width && !t.isSheet || slices.ContainsFunc(t.columns, func(c *column) bool {
		return c.position == rec.firstFilled() && c.Kind != schema.String ||
			c.position >= 0 && !c.Optional && (c.position >= len(rec.cells) || trim(rec.cells[c.position].text) == "")
	})
}

// isLoneCell reports whether a row is one cell, where a row of data needs more.
func (t *table) isLoneCell(rec record) bool {
	return rec.filledCells(2) == 1 && t.cannotBeData(rec)
}

func firstText(rec record) string {
	if len(rec.cells) == 0 {
		return ""
	}
	return trim(rec.cells[rec.firstFilled()].text)
}

// isTotal reports whether a row is amounts under a label such as "Total:" or "Grand Totals (38 records)".
func isTotal(rec record) bool {
	rest, _ := afterTotal(rec)
	return (rest == "" || isCount(rest)) && mayBeTotal(rec)
}

// mayBeTotal is like isTotal, but the label may go on, as "Total due" and "Total Wine" do.
func mayBeTotal(rec record) bool {
	if _, ok := afterTotal(rec); !ok {
		return false
	}
	return !slices.ContainsFunc(rec.cells[rec.firstFilled()+1:], func(c cell) bool {
		n, err := scanNumber(c)
		text := trim(c.text)
		isAmount := err == nil && len(n.units[0]) <= 3 && len(n.units[1]) <= 3
		return text != "" && c.form != formLost && !IsNullMark(text) && !isCurrencyCode(text) && !isAmount
	})
}

// afterTotal returns the rest of a label whose first word means a total.
func afterTotal(rec record) (rest string, ok bool) {
	s := scanner(firstText(rec))
	ok = s.takeWord("grand totals", "grand total", "subtotals", "subtotal", "totals", "totale", "totaal", "total", "summe", "sum",
		"gesamtergebnis", "gesamtsumme", "gesamt", "合計", "合计", "Итого") && (s == "" || s.takeAny(" :") != "")
	return string(s), ok
}

// isRemark reports whether a row starts with what reports say of themselves, such as "Generated by" or "Copyright".
func isRemark(rec record) bool {
	text := firstText(rec)
	s := scanner(strings.TrimLeft(text, "#*- "))
	if rec.filledCells(4) > 3 {
		return false
	}
	if s.takeWord("report ") && s.takeWord("run") || s.takeWord("generated", "exported", "printed", "downloaded") {
		return s.takeWord(":", " by", " on", " at", " from") && !strings.ContainsFunc(string(s[:min(1, len(s))]), unicode.IsLetter)
	}
	return isCount(text) || s.takeWord("©", "copyright (c)", "copyright ©", "copyright 19", "copyright 20", "confidential information",
		"confidential -", "end of report", "end of file", "source:", "total records", "total rows", "record count", "row count")
}

// isCount reports whether a text is such as "(38 rows)".
func isCount(text string) bool {
	s := scanner(strings.Trim(text, "()."))
	return s.takeAny("0123456789,") != "" && equalsAnyFold(string(s), " rows", " row", " records", " record", " rows affected", " rows selected")
}
