package rows

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/xuri/nfp"

	"github.com/precept-graph/precept/internal/base/input"
)

// The texts of cells of the form formLost, other than a spreadsheet's own error codes.
const (
	lostNoResult    = "is a formula with no saved result; open the workbook in a spreadsheet and save it"
	lostStaleResult = "is a formula, and the workbook says that its saved results may be wrong; " +
		"open it in a spreadsheet, set calculation to automatic, recalculate all, and save it"
	lostDigits = "is a number of more than 15 digits, which a spreadsheet rounds; export the file again, with this column as text"
	lostDate   = "is a date before March 1900 or after 9999, on which spreadsheets disagree; write it as text, such as 1899-12-31"
)

func explainLoss(text string) string {
	if text == lostNoResult || text == lostStaleResult || text == lostDigits || text == lostDate {
		return text
	}
	return "is the spreadsheet's error " + input.Quote(text) + "; mend it, or if it stands for a blank, list it under nulls in the map"
}

// A numberFormat is what a cell's style says of the meaning of its number.
type numberFormat struct {
	date, clock, elapsed, percent bool

	currency string
	digits   string // a pattern such as 00000 or 000-00-0000, which keeps the zeros of a code
}

// numberCell returns a cell for a stored number, which is a binary float.
func (w *workbook) numberCell(stored string, style int) (_ cell, ok bool) {
	x, err := strconv.ParseFloat(strings.TrimSpace(stored), 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return cell{}, false
	}
	format := w.formatOfStyle(style)
	switch {
	case (format.elapsed || format.clock && !format.date && x < 1) && math.Abs(x) < 100_000:
		return cell{text: elapsedText(x)}, true
	case format.date || format.clock:
		return w.dateCell(x), true
	case math.Abs(x) >= 1e15:
		return cell{text: lostDigits, form: formLost}, true
	case format.percent:
		return cell{text: significantDigits(x*100) + "%", form: formNumber}, true
	case format.digits != "" && x >= 0 && x == math.Trunc(x):
		return cell{text: zeroPadded(significantDigits(x), format.digits)}, true
	case format.currency != "":
		return cell{text: significantDigits(x) + " " + format.currency, form: formNumber}, true
	}
	return cell{text: significantDigits(x), form: formNumber}, true
}

// significantDigits returns the 15 digits that a spreadsheet keeps, past which a float has only noise.
func significantDigits(x float64) string {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', 14, 64), 64)
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// zeroPadded writes digits over the zeros of a pattern, from its end.
func zeroPadded(digits, pattern string) string {
	b := []byte(pattern)
	for i := len(b) - 1; i >= 0 && digits != ""; i-- {
		if b[i] == '0' {
			b[i], digits = digits[len(digits)-1], digits[:len(digits)-1]
		}
	}
	return digits + string(b)
}

const millisecondsPerDay = 24 * 60 * 60 * 1000

func (w *workbook) dateCell(days float64) cell {
	start, minDays := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC), 61.0 // Excel's 1900 has a 29 February
	if w.from1904 {
		start, minDays = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC), 0
	}
	t := time.UnixMilli(start.UnixMilli() + int64(math.Round(min(days, 1e7)*millisecondsPerDay))).UTC()
	if days < minDays || t.Year() > 9999 {
		return cell{text: lostDate, form: formLost}
	}
	return cell{text: strings.TrimSuffix(t.Format("2006-01-02 15:04:05.999"), " 00:00:00"), form: formDate}
}

func elapsedText(days float64) string {
	sign, ms := "", int64(math.Round(math.Abs(days)*millisecondsPerDay))
	if days < 0 {
		sign = "-"
	}
	return strings.TrimSuffix(fmt.Sprintf("%s%d:%02d:%02d.%03d", sign, ms/3_600_000, ms/60_000%60, ms/1000%60, ms%1000), ".000")
}

func (w *workbook) formatOfStyle(style int) numberFormat {
	format, known := w.formats[style]
	styles := w.book.Styles
	if known || styles.CellXfs == nil || style < 0 || style >= len(styles.CellXfs.Xf) || styles.CellXfs.Xf[style].NumFmtID == nil {
		return format
	}
	id := *styles.CellXfs.Xf[style].NumFmtID
	format = builtInFormat(id)
	if styles.NumFmts != nil {
		for _, custom := range styles.NumFmts.NumFmt {
			if custom.NumFmtID == id {
				format = parseFormat(custom.FormatCode)
			}
		}
	}
	w.formats[style] = format
	return format
}

// builtInFormat returns a format that ECMA-376 gives an id. Those of money take their currency from whoever opens the file.
func builtInFormat(id int) numberFormat {
	within := func(from, to int) bool { return id >= from && id <= to }
	return numberFormat{
		percent: within(9, 10) || within(67, 68),
		elapsed: id == 46,
		clock:   within(18, 21) || within(32, 35) || within(45, 47),
		date:    within(14, 17) || id == 22 || within(27, 31) || id == 36 || within(50, 58) || within(71, 81),
	}
}

func parseFormat(code string) (format numberFormat) {
	if pattern := strings.NewReplacer(`\`, "", `"`, "").Replace(code); strings.HasPrefix(pattern, "00") && strings.Trim(pattern, "0-") == "" {
		return numberFormat{digits: pattern}
	}
	parser := nfp.NumberFormatParser()
	for _, section := range parser.Parse(code) {
		for _, token := range section.Items {
			text := strings.TrimSpace(token.TValue)
			switch token.TType {
			case nfp.TokenTypeElapsedDateTimes:
				format.elapsed = true
			case nfp.TokenTypeDateTimes:
				format.clock = format.clock || strings.ContainsAny(text, "hHsS")
				format.date = format.date || strings.ContainsAny(text, "yYdD") || equalsAnyFold(text, "mmm", "mmmm")
			case nfp.TokenTypePercent:
				format.percent = true
			case nfp.TokenTypeCurrencyLanguage:
				for _, part := range token.Parts {
					if part.Token.TType == nfp.TokenSubTypeCurrencyString {
						format.currency = strings.TrimSpace(part.Token.TValue)
					}
				}
			case nfp.TokenTypeLiteral:
				if isCurrencyCode(text) || strings.ContainsFunc(text, func(c rune) bool { return unicode.Is(unicode.Sc, c) }) {
					format.currency = strings.Trim(text, " ()-")
				}
			}
		}
	}
	return format
}
