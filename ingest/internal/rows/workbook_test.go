package rows_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/ingest/internal/rows"
)

type edit func(*excelize.File) error

// A fataler is a test of package testing or of package rapid.
type fataler interface{ Fatal(...any) }

func workbook(t fataler, edits ...edit) string {
	book := excelize.NewFile()
	var err error
	for _, e := range edits {
		err = errors.Join(err, e(book))
	}
	var packed strings.Builder
	if err = errors.Join(err, book.Write(&packed)); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func sheet(name string, cells ...[]any) edit {
	return func(book *excelize.File) error {
		_, err := book.NewSheet(name)
		for i, row := range cells {
			err = errors.Join(err, book.SetSheetRow(name, "A"+strconv.Itoa(i+1), &row))
		}
		return err
	}
}

// formatted gives B2 a number format, by its id or its code.
func formatted(format any) edit {
	return func(book *excelize.File) error {
		style := &excelize.Style{}
		if code, ok := format.(string); ok {
			style.CustomNumFmt = &code
		} else {
			style.NumFmt, _ = format.(int)
		}
		id, err := book.NewStyle(style)
		return cmp.Or(err, book.SetCellStyle("Sheet1", "B2", "B2", id))
	}
}

// rewritten returns a workbook with its first sheet's XML changed.
func rewritten(t *testing.T, book string, change func(xml string) string) string {
	return withPart(t, book, "xl/worksheets/sheet1.xml", change)
}

func withPart(t *testing.T, book, name string, change func(xml string) string) string {
	from, err := zip.NewReader(strings.NewReader(book), int64(len(book)))
	if err != nil {
		t.Fatal(err)
	}
	var packed bytes.Buffer
	to := zip.NewWriter(&packed)
	for _, part := range from.File {
		r, _ := part.Open()
		content, _ := io.ReadAll(r)
		if part.Name == name {
			content = []byte(change(string(content)))
		}
		w, _ := to.Create(part.Name)
		_, _ = w.Write(content)
	}
	if err := to.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func TestWorkbookCells(t *testing.T) {
	for _, c := range []struct {
		kind          schema.Kind
		value, format any
		want          string
	}{
		{schema.Decimal, 0.30000000000000004, 0, "0.3"},
		{schema.Decimal, 1.234, 4, "1.234"},
		{schema.Decimal, "1.234", 0, "!--decimal"},
		{schema.Decimal, 0.25, 9, `!"25%" is a percentage`},
		{schema.Decimal, 0.07, "0.0%", `!"7%" is a percentage`},
		{schema.Decimal, 5, `0.0 "days"`, "5"},
		{schema.Decimal, 46085, 14, "!not a number"},
		{schema.Money, 1234.5, `#,##0.00\ "€";[Red]\-#,##0.00\ "€"`, "1234.50 EUR"},
		{schema.Money, -5, `[$€-407]#,##0.00`, "-5.00 EUR"},
		{schema.Money, 5, `[$$-409]#,##0.00`, "!not an amount of EUR"},
		{schema.Money, 5, `_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)`, "!not an amount of EUR"},
		{schema.Money, 5, `0.00\ "USD"`, "!not an amount of EUR"},
		{schema.Int, 5, `"$"0`, "5"},
		{schema.Int, 123456789012345, 11, "123456789012345"},
		{schema.Int, int64(1234567890123450000), 0, "!more than 15 digits"},
		{schema.String, int64(1234567890123450000), 0, "!more than 15 digits"},
		{schema.String, 123456789012, 0, "123456789012"},
		{schema.String, 501, "00000", "00501"},
		{schema.String, 12345678, `000\-00\-0000`, "012-34-5678"},
		{schema.Int, 501, "00000", "501"},
		{schema.String, "a_x000D_\nb", 0, "a\nb"},
		{schema.Bool, true, 0, "true"},
		{schema.Date, 46085, 14, "2026-03-04"},
		{schema.Date, 46085.75, "[$-409]d/m/yy h:mm AM/PM", "2026-03-04"},
		{schema.Date, 46085, 0, "!bare number"},
		{schema.Date, 20260304, 0, "2026-03-04"},
		{schema.Date, 60, 14, "!before March 1900"},
		{schema.Timestamp, 46085.7368055555, 22, "2026-03-04T16:41:00Z"},
		{schema.Timestamp, 0.5, 20, "!not a date"},
		{schema.Duration, 1.5, 46, "36h0m0s"},
		{schema.Duration, 0.0625, "h:mm", "1h30m0s"},
	} {
		book := workbook(t, sheet("Sheet1", []any{"n", "v"}, []any{1, c.value}), formatted(c.format))
		got, err := read(file("f.xlsx", book, rows.Options{Timezone: "Europe/Berlin"}), rows.Column{Name: "v", Kind: c.kind, Currency: "EUR"})
		t.Run(show(c.value), func(t *testing.T) { check(t, strings.TrimPrefix(got, "2: "), err, c.want) })
	}
}

func TestWorkbookXML(t *testing.T) {
	book := workbook(t, sheet("Sheet1", []any{"n", "v"}, []any{1, 7}))
	for stored, want := range map[string]string{
		`<c r="B2"><v>1.2E+5</v></c>`:                                  "2: 120000",
		`<c><f>3+4</f><v>7</v></c>`:                                    "2: 7",
		`<c t="inlineStr"><is><r><t>1</t></r><r><t>2</t></r></is></c>`: "2: 12",
		`<c r="B2" t="str"><f>""</f><v></v></c>`:                       "2: blank",
		`<c r="B2"><f>3+4</f></c>`:                                     `!:2: column "v" is a formula with no saved result`,
		`<c r="B2"><f>3+4</f><v/></c>`:                                 "!formula",
		`<c r="B2" t="e"><v>#DIV/0!</v></c>`:                           "!#DIV/0!…nulls",
		`<c r="B2" t="s"><v>99</v></c>`:                                "!damaged",
		`<c r="A2"><v>7</v></c>`:                                       "!damaged",
		`<c r="B2"><v>7</c>`:                                           "!damaged",
		`<c r="D2"><v>7</v></c>`:                                       "!past the last header",
	} {
		changed := rewritten(t, book, func(xml string) string { return strings.Replace(xml, `<c r="B2"><v>7</v></c>`, stored, 1) })
		got, err := read(file("f.xlsx", changed, rows.Options{}), optional(col("v", schema.Int)))
		check(t, got, err, want)
	}
	long := rewritten(t, book, func(xml string) string {
		return strings.Replace(xml, `<c r="B2">`, strings.Repeat("<c/>", 300_000)+"<c>", 1)
	})
	got, err := read(file("f.xlsx", long, rows.Options{}), col("v", schema.Int))
	check(t, got, err, "!:2…longer than")
	for _, damaged := range []string{book[:len(book)/2], rewritten(t, book, func(xml string) string { return xml[:strings.Index(xml, `<row r="2"`)] })} {
		got, err := read(file("f.xlsx", damaged, rows.Options{}), col("v", schema.Int))
		check(t, got, err, "!damaged or cut short")
	}
}

func TestAWorkbookThatUnpacksToTooMuch(t *testing.T) {
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/worksheets/sheet1.xml", Method: zip.Deflate, UncompressedSize64: 1 << 30})
	if err = errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	got, err := read(file("f.xlsx", packed.String(), rows.Options{}), col("v", schema.Int))
	check(t, got, err, "!unpacks to more than 256 MiB")
}

func TestWorkbookLayouts(t *testing.T) {
	day := time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)
	head := []any{"id", "on"}
	data := func(name, id string) edit { return sheet(name, head, []any{id, day}) }
	hide := func(book *excelize.File) error { return book.SetSheetVisible("Old", false) }
	merge := func(from, to string) edit {
		return func(book *excelize.File) error { return book.MergeCell("Sheet1", from, to) }
	}
	from1904 := func(book *excelize.File) error {
		return book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)})
	}
	mixed := sheet("Sheet1", head, []any{"a", day}, []any{"b", "13/04/2026"})
	for _, c := range []struct {
		name    string
		edits   []edit
		options rows.Options
		want    string
	}{
		{name: "1904", edits: []edit{from1904, sheet("Sheet1", head, []any{"a", 46085 - 1462}), formatted(14)}, want: "2: a|2026-03-04"},
		{name: "notes first", edits: []edit{sheet("Sheet1", []any{"Read me"}, []any{"id"}), data("Data", "a")}, want: "2: a|2026-03-04"},
		{name: "two", edits: []edit{data("Sheet1", "a"), data("Old", "b")}, want: `!"Sheet1", "Old"…sheet in the map…--sheet`},
		{name: "one hidden", edits: []edit{data("Sheet1", "a"), data("Old", "b"), hide}, want: "2: a|2026-03-04"},
		{name: "named", edits: []edit{data("Sheet1", "a"), data("Old", "b"), hide}, options: rows.Options{Sheet: "old"}, want: "2: b|2026-03-04"},
		{name: "misnamed", edits: []edit{data("Orders", "a")}, options: rows.Options{Sheet: "Order"}, want: `!did you mean "Orders"?`},
		{name: "none", edits: []edit{sheet("Data", []any{"id", "at"})}, want: `!no column "on"`},
		{name: "empty", want: "!empty"},
		{name: "title and total", edits: []edit{
			sheet("Sheet1", []any{nil, "Orders"}, nil, nil, []any{nil, "id", "on", "n"}, []any{nil, "a", day}, []any{nil, "Grand Total", nil, 5}), merge("B1", "D2"),
		}, want: "5: a|2026-03-04"},
		{name: "merged data", edits: []edit{sheet("Sheet1", head, []any{"a", day}, []any{"b"}), merge("B2", "B3")}, want: "!:3…merged"},
		{name: "half converted", edits: []edit{mixed}, want: "!swapped…--date-order"},
		{name: "half converted, and checked", edits: []edit{mixed}, options: rows.Options{DateOrder: "dmy"}, want: "2: a|2026-03-04; 3: b|2026-04-13"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := read(file("f.xlsx", workbook(t, c.edits...), c.options), col("id", schema.String), optional(col("on", schema.Date)))
			check(t, got, err, c.want)
		})
	}
}

func TestAWorkbookThatWasNeverCalculated(t *testing.T) {
	const (
		sum     = `<row r="2"><c r="A2"><v>1</v></c><c r="B2"><f>C2+D2</f><v>0</v></c></row></sheetData>`
		array   = `<row r="2"><c r="A2"><f t="array" ref="A2:B2">C2:D2</f><v>0</v></c><c r="B2"><v>0</v></c></row></sheetData>`
		beside  = `<row r="2"><c r="A2"><f>1+1</f><v>0</v></c><c r="B2"><v>7</v></c></row></sheetData>`
		refused = "!saved results may be wrong"
	)
	for _, c := range []struct{ calculation, rows, want string }{
		{`calcId="191029"`, sum, "2: 0"},
		{`fullCalcOnLoad="0"`, sum, "2: 0"},
		{`fullCalcOnLoad="1"`, beside, "2: 7"},
		{`fullCalcOnLoad="1"`, sum, refused},
		{`fullCalcOnLoad="true"`, array, refused},
		{`calcMode="manual" calcOnSave="0"`, sum, refused},
		{`calcCompleted="0"`, sum, refused},
		{`calcId="0"`, sum, refused},
		{"", sum + `<sheetCalcPr fullCalcOnLoad="1"/>`, refused},
	} {
		book := rewritten(t, workbook(t, sheet("Sheet1", []any{"n", "paid"})), func(xml string) string { return strings.Replace(xml, "</sheetData>", c.rows, 1) })
		book = withPart(t, book, "xl/workbook.xml", func(xml string) string {
			return regexp.MustCompile(`<calcPr[^>/]*`).ReplaceAllString(xml, "<calcPr "+c.calculation)
		})
		got, err := read(file("f.xlsx", book, rows.Options{}), col("paid", schema.Int))
		t.Run(c.calculation, func(t *testing.T) { check(t, got, err, c.want) })
	}
}
