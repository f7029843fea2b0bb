package rows_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/internal/base/input"
)

func file(name, content string, options rows.Options) rows.File {
	return rows.File{Name: name, Options: options, Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }}
}

func col(name string, kind schema.Kind) rows.Column {
	return rows.Column{Name: name, From: []string{name}, Kind: kind}
}

func optional(c rows.Column) rows.Column {
	c.Optional = true
	return c
}

// read returns a file's rows as "line: value|value; ...", up to the first error of the file or of a cell.
func read(f rows.File, columns ...rows.Column) (string, error) {
	var lines []string
	for row, err := range f.Read(columns) {
		if err != nil {
			return "", err
		}
		for _, v := range row.Values {
			if err, ok := v.(error); ok {
				return "", err
			}
		}
		lines = append(lines, fmt.Sprintf("%d: %s", row.Line, show(row.Values)))
	}
	return strings.Join(lines, "; "), nil
}

func show(v any) string {
	join := func(values []any, between string) string {
		texts := make([]string, len(values))
		for i, v := range values {
			texts[i] = show(v)
		}
		return strings.Join(texts, between)
	}
	switch v := v.(type) {
	case nil:
		return "blank"
	case rows.Unsaid:
		return "unsaid"
	case rows.Record:
		return join(v, "|")
	case []any:
		return "[" + join(v, ",") + "]"
	case error:
		return "error"
	}
	return value.Text(v)
}

// check compares a result with want. One that starts with "!" is the parts of an error's message, with … between.
func check(t *testing.T, got string, err error, want string) {
	t.Helper()
	parts, fails := strings.CutPrefix(want, "!")
	if !fails {
		if err != nil || got != want {
			t.Errorf("got %q, %v\nwant %q", got, err, want)
		}
		return
	}
	if _, ok := errors.AsType[*input.Error](err); !ok {
		t.Errorf("got %q, %v\nwant an input error with %q", got, err, parts)
		return
	}
	for part := range strings.SplitSeq(parts, "…") {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%v\nlacks %q", err, part)
		}
	}
}

func TestOptionsAreChecked(t *testing.T) {
	for key, bad := range map[string][]rows.Options{
		"format":      {{Format: "xls"}},
		"encoding":    {{Encoding: "ansi"}, {Encoding: "iso-2022-kr"}},
		"delimiter":   {{Delimiter: ";;"}, {Delimiter: `"`}, {Delimiter: "a"}},
		"decimal":     {{Decimal: ","}},
		"date_order":  {{DateOrder: "dym"}},
		"percent":     {{Percent: "100"}},
		"first_year":  {{FirstYear: "50"}},
		"timezone":    {{Timezone: "Local"}, {Timezone: "Mars/Olympus"}},
		"skip_rows":   {{SkipRows: "-1"}, {SkipRows: "two"}},
		"skip_footer": {{SkipFooter: "101"}},
		"header":      {{Header: []string{"id", "ID"}}},
		"within":      {{Within: "data."}},
	} {
		for _, o := range bad {
			if got, err := o.Check(); got != key || err == nil {
				t.Errorf("%+v gave %q, %v", o, got, err)
			}
			_, err := read(file("f.csv", "id\n1\n", o), col("id", schema.Int))
			check(t, "", err, "!"+key)
		}
	}
	good := rows.Options{Format: "CSV", Encoding: "cp437", Delimiter: "tab", Decimal: "comma", DateOrder: "dmy", Timezone: "UTC", SkipRows: "0", SkipFooter: "2", Header: []string{"a", "", ""}}
	if key, err := good.Check(); key != "" || err != nil {
		t.Errorf("%s: %v", key, err)
	}
}

func TestFormatComesFromOptionNameOrBytes(t *testing.T) {
	book := workbook(t, sheet("Sheet1", []any{"id"}, []any{7}))
	for _, c := range []struct{ name, format, content, want string }{
		{"-", "", "id\n7\n", "2: 7"},
		{"-", "", ` {"id":7}`, "1: 7"},
		{"-", "", "\xff\xfe[\x00]\x00", ""},
		{"-", "", "[no],id\n1,7\n", "2: 7"},
		{"-", "", book, "2: 7"},
		{"F.JSON", "", `{"id":7}`, "1: 7"},
		{"f.json", "csv", "id\n7\n", "2: 7"},
		{"f.xls", "tsv", "id\tx\n7\t8\n", "2: 7"},
		{"f.json", "", "id\n7\n", "!f.json:1…not valid JSON"},
		{"f.csv", "", book, "!workbook…--format"},
		{"f.xlsx", "", "id\n7\n", "!not an XLSX…--format"},
		{"f.xls", "", "x", "!.xls…save it as .xlsx"},
		{"f.xlsx", "", "\xd0\xcf\x11\xe0", "!password"},
		{"f.ods", "", "x", "!OpenDocument"},
		{"f.zip", "", book, "!zip archive"},
		{"f.csv.gz", "", "x", "!compressed"},
		{"-", "", "\x1f\x8b\x08", "!gzip"},
		{"f.csv", "", "", "!f.csv: the file is empty"},
		{"f.csv", "", "\ufeff\r\n,,\r\n", "!empty"},
		{"f.jsonl", "", " \n", "!empty"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := read(file(c.name, c.content, rows.Options{Format: c.format}), col("id", schema.Int))
			check(t, got, err, c.want)
		})
	}
}

// endless is a start, and then one text for ever.
func endless(name, start, again string) rows.File {
	return rows.File{Name: name, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(strings.NewReader(start), &repeater{text: strings.Repeat(again, 1000)})), nil
	}}
}

type repeater struct{ text, rest string }

func (r *repeater) Read(p []byte) (int, error) {
	if r.rest == "" {
		r.rest = r.text
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func TestRowsStream(t *testing.T) {
	list := endless("f.json", `{"data":[`, `{"id":7},`)
	list.Within = "data"
	for _, f := range []rows.File{endless("f.csv", "id,x\n", "7,8\n"), endless("f.csv", "id,x\n", "7,\n"), endless("f.jsonl", "", "{\"id\":7}\n"), endless("f.json", "[", `{"id":7},`), list} {
		n := 0
		for row, err := range f.Read([]rows.Column{col("id", schema.Int)}) {
			if err != nil || row.Values[0] != int64(7) {
				t.Fatalf("%s: %v, %v", f.Name, row, err)
			}
			n++
			if n == 400_000 { // which is more than one row may hold
				break
			}
		}
	}
}

func TestLimitsEndAnEndlessRow(t *testing.T) {
	for want, f := range map[string]rows.File{
		"!f.csv:3…longer than 1048576…quote": endless("f.csv", "id,x\n1,2\n3,\"", "a\n"),
		"!f.csv:1…longer than 1048576":       endless("f.csv", "", "a"),
		"!f.csv:1…more than 16384 cells":     file("f.csv", "id"+strings.Repeat(",", 20_000), rows.Options{}),
		"!f.json:2…longer than…within":       endless("f.json", "\n{\"data\":[", `{"id":7},`),
		"!f.json:1…depth":                    endless("f.json", `{"a":`, "["),
		"!f.xlsx…larger than 64 MiB":         endless("f.xlsx", "PK\x03\x04", "padding."),
	} {
		got, err := read(f, col("id", schema.Int))
		check(t, got, err, want)
	}
}

func TestAFailedReadIsNotTheEndOfTheFile(t *testing.T) {
	broken := errors.New("the disk failed")
	for name, start := range map[string]string{"f.csv": "id\n" + strings.Repeat("7\n", 200_000), "f.jsonl": strings.Repeat("{\"id\":7}\n", 1000), "short.csv": "id\n7"} {
		f := rows.File{Name: name, Open: func() (io.ReadCloser, error) {
			return io.NopCloser(io.MultiReader(strings.NewReader(start), iotest.ErrReader(broken))), nil
		}}
		if _, err := read(f, col("id", schema.Int)); !errors.Is(err, broken) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
