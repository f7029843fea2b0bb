package fuzz

import (
	"archive/zip"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/cli/cases"
)

const (
	mapText = `map: orders
source: erp
timezone: UTC
columns:
  id: [Order, Id]
  name: {from: Name, personal: true}
  total: {from: Total, type: money, currency: EUR}
  on: {from: Day, type: date, optional: true}
let: {customer: hash(row.name)}
when: row.id != "0"
checks: [{require: 'row.total >= money("0 EUR")', because: It is negative.}]
facts:
  - {node: {Order: row.id}, valid_from: always, props: {total: row.total, on: "row.?on"}}
  - {edge: placed_by, from: {Order: row.id}, to: {Customer: customer}, valid_from: "row.?on.optMap(d, d.addDays(1))"}
snapshot: [Order]
`
	table = "Id,Name,Total,Day\n1,\"Ada, L\",\"1,234.50\",2026-03-01\n2,Bo,€5,4 Mar 2026\n"
)

func key() ([]byte, error) { return []byte("a key that only tests use"), nil }

// converts checks that a file is refused by name, or gives lines of JSON, and the same ones each time.
func converts(t *testing.T, m *ingest.Map, name, content string) {
	convert := func() (string, error) {
		var out strings.Builder
		err := ingest.Conversion{Map: m, AsOf: new(value.Instant(0)), Key: key}.Open(ingest.TextFile(name, content)).WriteJSONL(&out)
		return out.String(), err
	}
	lines, err := convert()
	if err != nil {
		t.Log("refused:", err)
		if !strings.Contains(err.Error(), name) && !strings.Contains(err.Error(), "m.yaml") {
			t.Fatalf("%q gave %v", content, err)
		}
		return
	}
	for line := range strings.Lines(lines) {
		if !json.Valid([]byte(line)) {
			t.Fatalf("%q gave %s", content, line)
		}
	}
	if again, err := convert(); err != nil || again != lines {
		t.Fatalf("%q gave %s, and then %s, %v", content, lines, again, err)
	}
}

func FuzzMapFiles(f *testing.F) {
	s := shopSchema()
	f.Add(mapText)
	f.Fuzz(func(t *testing.T, text string) {
		if m, err := ingest.ParseMap(ingest.TextFile("m.yaml", text)); !refused(t, err, "m.yaml", text) {
			refused(t, ingest.Conversion{Map: m}.CheckSchema(s), "m.yaml", text)
			converts(t, m, "export.csv", table)
		}
	})
}

func samples(f *testing.F) {
	seeds(f, table, "sep=;\nOrders\nId;Name;Total;Day\n=\"01\";A;1.234,5;31.12.2026\nTotal;;5;\n", `[{"Id":1,"Name":"A","Total":1e2,"Day":null,"x":{"y":[true]}}]`)
}

func FuzzRows(f *testing.F) {
	m := must(ingest.ParseMap(ingest.TextFile("m.yaml", mapText)))
	samples(f)
	f.Fuzz(func(t *testing.T, content string) { converts(t, m, "export", content) })
}

// What `precept init` drafts from a sample is a pack that loads, with cases that run.
func FuzzDraftsOfSamples(f *testing.F) {
	samples(f)
	f.Fuzz(func(t *testing.T, content string) {
		drafted, _, err := ingest.PackStarter{Sample: new(ingest.TextFile("export", content)), Key: key}.Draft()
		if err != nil {
			return
		}
		pack := fstest.MapFS{}
		for name, text := range drafted {
			pack[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if _, err := cases.Run(t.Context(), pack, "*"); err != nil {
			t.Fatalf("the draft for %q: %v\n%v", content, err, drafted)
		}
	})
}

// A workbook's parts are changed before they are zipped, since a changed zip only fails its checksum.
func FuzzWorkbooks(f *testing.F) {
	m := must(ingest.ParseMap(ingest.TextFile("m.yaml", mapText)))
	f.Add(`<sheetData><row r="1"><c r="A1" t="s"><v>0</v></c><c r="B1" t="s"><v>1</v></c><c t="inlineStr"><is><t>Total</t></is></c><c t="str"><v>Day</v></c></row>`+
		`<row r="3"><c r="A3"><v>1</v></c><c r="B3" t="s"><v>1</v></c><c r="C3" s="1"><f>1+1</f><v>2.5</v></c><c r="D3" s="2"><v>46082</v></c></row></sheetData>`+
		`<mergeCells><mergeCell ref="E1:F2"/></mergeCells>`, `<si><t>Id</t></si><si><r><t>Na</t></r><r><t>me</t></r></si>`, `#,##0.00 [$€-407];[Red]\-0`)
	f.Fuzz(func(t *testing.T, sheet, shared, format string) {
		const office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
		const packaging = "http://schemas.openxmlformats.org/package/2006/"
		const links = `<Relationships xmlns="` + packaging + `relationships">`
		const main = ` xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" xmlns:r="` + office + `">`
		related := func(kind, target string) string {
			return `<Relationship Id="` + kind + `" Type="` + office + "/" + kind + `" Target="` + target + `"/>`
		}
		var book strings.Builder
		w := zip.NewWriter(&book)
		for _, part := range [][2]string{
			{"[Content_Types].xml", `<Types xmlns="` + packaging + `content-types"/>`},
			{"_rels/.rels", links + related("officeDocument", "xl/workbook.xml") + "</Relationships>"},
			{"xl/_rels/workbook.xml.rels", links + related("worksheet", "worksheets/sheet1.xml") + related("sharedStrings", "sharedStrings.xml") + related("styles", "styles.xml") + "</Relationships>"},
			{"xl/workbook.xml", "<workbook" + main + `<sheets><sheet name="A" sheetId="1" r:id="worksheet"/></sheets></workbook>`},
			{"xl/worksheets/sheet1.xml", "<worksheet" + main + sheet + "</worksheet>"},
			{"xl/sharedStrings.xml", "<sst" + main + shared + "</sst>"},
			{"xl/styles.xml", "<styleSheet" + main + `<numFmts><numFmt numFmtId="164" formatCode='` + format + `'/></numFmts><cellXfs><xf/><xf numFmtId="164"/><xf numFmtId="14"/></cellXfs></styleSheet>`},
		} {
			must(io.WriteString(must(w.CreateHeader(&zip.FileHeader{Name: part[0]})), part[1]))
		}
		must(0, w.Close())
		converts(t, m, "export.xlsx", book.String())
	})
}
