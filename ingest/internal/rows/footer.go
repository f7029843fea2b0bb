package rows

import (
	"slices"
	"strings"
	"unicode"

	"github.com/precept-graph/precept/graph/schema"
)

// maxFooter is the most rows that a footer may have.
const maxFooter = 100

// A tail holds back the rows that may be a footer, until more data or the end shows what they are.
type tail struct {
	*table
	emit func(record) error
	held []record
}

func (t *tail) add(rec record) error {
	keep := t.skipFooter
	if keep < 0 && t.isSuspect(rec) {
		keep = maxFooter
	}
	if keep > 0 {
		t.held = append(t.held, rec.clone())
		return t.release(len(t.held) - keep)
	}
	if err := t.release(len(t.held)); err != nil {
		return err
	}
	return t.emit(rec)
}

// release takes the first n rows that are held for data.
func (t *tail) release(n int) error {
	for ; n > 0; n-- {
		rec := t.held[0]
		if t.skipFooter < 0 && isTotal(rec) {
			return t.errorf(rec.line, "this looks like a row of totals among the data; remove it, or if it is data, %s", set("skip_footer", "the number of rows after the data, or 0"))
		}
		if err := t.emit(rec); err != nil {
			return err
		}
		t.held = t.held[1:]
	}
	return nil
}

// end passes over the footer. It starts at a total, a remark or a blank row. A row
// of it that could be data, whole or cut short, is an error.
func (t *tail) end() error {
	if t.skipFooter >= 0 {
		for _, rec := range t.held {
			t.notef(rec.line, "passed over, as skip_footer says")
		}
		return nil
	}
	start := slices.IndexFunc(t.held, func(rec record) bool { return rec.apart || mayBeTotal(rec) || isRemark(rec) || t.isBare(rec) })
	if start < 0 {
		return t.release(len(t.held))
	}
	if err := t.release(start); err != nil {
		return err
	}
	remarked := slices.ContainsFunc(t.held, isRemark)
	salesforce := slices.ContainsFunc(t.held, func(rec record) bool { return isRemark(rec) && strings.Contains(label(rec), "salesforce.com") })
	apart := false
	for _, rec := range t.held {
		_, n := rec.filled(2)
		apart = apart || rec.apart
		switch unfit := t.isUnfit(rec); {
		case isTotal(rec) && (unfit || len(strings.Fields(label(rec))) > 1):
		case isRemark(rec) && (unfit || n == 1 && t.named > 1 && (apart || salesforce)):
		case apart && n == 1 && t.named > 1 && (salesforce || remarked && unfit):
		case rec.err != nil:
			return rec.err
		default:
			return t.errorf(rec.line, "this row could be a footer, or data that is incomplete; %s", set("skip_footer", "the number of rows after the data, not counting blank ones, or to 0 if there are none"))
		}
	}
	for _, rec := range t.held {
		t.notef(rec.line, "passed over a footer or a row of totals")
	}
	return nil
}

func (t *table) isSuspect(rec record) bool {
	_, n := rec.filled(3)
	return rec.err != nil || len(rec.cells) != t.width && !t.isSheet || n == 1 && t.named > 1 || n < 3 && isRemark(rec) || mayBeTotal(rec)
}

// isUnfit reports whether a row could not be loaded if it were data.
func (t *table) isUnfit(rec record) bool {
	first, _ := rec.filled(1)
	return len(rec.cells) != t.width && !t.isSheet || slices.ContainsFunc(t.columns, func(c *column) bool {
		return c.position == first && c.Kind != schema.String ||
			c.position >= 0 && !c.Optional && (c.position >= len(rec.cells) || trim(rec.cells[c.position].text) == "")
	})
}

// isBare reports whether a row is one cell, where a row of data needs more.
func (t *table) isBare(rec record) bool {
	_, n := rec.filled(2)
	return n == 1 && t.isUnfit(rec)
}

// label returns a row's first text.
func label(rec record) string {
	if first, n := rec.filled(1); n > 0 {
		return trim(rec.cells[first].text)
	}
	return ""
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
	first, _ := rec.filled(1)
	return !slices.ContainsFunc(rec.cells[first+1:], func(c cell) bool {
		n, err := scanNumber(c)
		text := trim(c.text)
		return text != "" && c.form != unreliable && !MeansNothing(text) && !isCurrencyCode(text) && (err != nil || len(n.units[0]) > 3 || len(n.units[1]) > 3)
	})
}

// afterTotal returns the rest of a label whose first word means a total.
func afterTotal(rec record) (rest string, ok bool) {
	s := scanner(label(rec))
	ok = s.word("grand totals", "grand total", "subtotals", "subtotal", "totals", "totale", "totaal", "total", "summe", "sum",
		"gesamtergebnis", "gesamtsumme", "gesamt", "合計", "合计", "Итого") && (s == "" || s.any(" :") != "")
	return string(s), ok
}

// isRemark reports whether a row opens with what reports say of themselves.
func isRemark(rec record) bool {
	text := label(rec)
	s := scanner(strings.TrimLeft(text, "#*- "))
	if _, n := rec.filled(4); n > 3 {
		return false
	}
	if s.word("report ") && s.word("run") || s.word("generated", "exported", "printed", "downloaded") {
		return s.word(":", " by", " on", " at", " from") && !strings.ContainsFunc(string(s[:min(1, len(s))]), unicode.IsLetter)
	}
	return isCount(text) || s.word("©", "copyright (c)", "copyright ©", "copyright 19", "copyright 20", "confidential information", "confidential -",
		"end of report", "end of file", "source:", "total records", "total rows", "record count", "row count")
}

// isCount reports whether a text is such as "(38 rows)".
func isCount(text string) bool {
	s := scanner(strings.Trim(text, "()."))
	return s.any("0123456789,") != "" && isAny(string(s), " rows", " row", " records", " record", " rows affected", " rows selected")
}
