package rows

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// formatOf returns the file's format, or "" for text that only its content can tell.
func (r *reader) formatOf(raw *bufio.Reader) (string, error) {
	head, err := raw.Peek(2048)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", fmt.Errorf("read %s: %w", r.file.Name, err)
	}
	if len(head) == 0 {
		return "", r.emptyFileError()
	}
	named, content := formatOfName(r.file.Name), formatOfBytes(head)
	format := cmp.Or(r.format, named, content)
	if format == "" && len(r.columns) == 0 { // with a map's columns to look for, a wrong file fails by itself
		format = formatOfText(head)
	}
	switch why := cmp.Or(whyUnreadable(format), whyUnreadable(content)); {
	case why != "":
		return "", r.errorf(0, "this is %s", why)
	case content == "xlsx" && format != "xlsx":
		return "", r.errorf(0, "this is a workbook or a zip archive, not %s; unpack it, or %s", strings.ToUpper(format), setAdvice("format", "xlsx"))
	case content != "xlsx" && format == "xlsx":
		return "", r.errorf(0, "this is not an XLSX workbook; if it is text, %s", setAdvice("format", "csv or json"))
	}
	return format, nil
}

func (r *reader) emptyFileError() error { return r.errorf(0, "the file is empty") }

func (r *reader) notUTF8Error(line int) error {
	return r.errorf(line, "this is not UTF-8 text; if it is UTF-16 with no byte order mark, %s", setAdvice("encoding", "utf-16le or utf-16be"))
}

func formatOfName(name string) string {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(name), "."))
	if slices.Contains(readableFormats, extension) || whyUnreadable(extension) != "" {
		return extension
	}
	return map[string]string{"tab": "tsv", "ndjson": "jsonl", "xlsm": "xlsx"}[extension]
}

var readableFormats = []string{"csv", "tsv", "xlsx", "json", "jsonl"}

// formatOfBytes knows a format by the magic number that a file starts with.
func formatOfBytes(head []byte) string {
	const zipMagic = "PK\x03\x04"
	if bytes.HasPrefix(head, []byte(zipMagic)) && bytes.Contains(head[:min(len(head), 128)], []byte("opendocument")) {
		return "ods"
	}
	for magic, format := range map[string]string{
		zipMagic: "xlsx", "\xd0\xcf\x11\xe0": "xls", "\x1f\x8b": "gz", "%PDF-": "pdf", "SQLite format 3\x00": "sqlite",
		"PAR1\x15": "parquet", "\x89PNG": "png", "\xff\xd8\xff": "png", "<?xml": "xml",
	} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return format
		}
	}
	return ""
}

// formatOfText recognises some texts that are not tables, by their first line that is not a comment.
func formatOfText(head []byte) string {
	first := regexp.MustCompile(`(?m)^[^#\s].*`).Find(bytes.TrimPrefix(head, []byte("\ufeff")))
	for _, kind := range [][2]string{
		{"ini", `^(\[+[A-Za-z_][\w. "-]*\]+|[\w.-]+ *=[^,;\t|]*)$`}, {"yaml", `^(---|[\w-]+:)$`},
		{"html", `(?i)^<(!doctype|html|table)`}, {"sql", `(?i)^(create table|insert into) `},
	} {
		if regexp.MustCompile(kind[1]).Match(bytes.TrimSpace(first)) && declaredDelimiter(head) == 0 {
			return kind[0]
		}
	}
	return ""
}

// whyUnreadable says what a format is and what to do about it, if it is one that is not read.
func whyUnreadable(format string) string {
	const noTable = ", not a table; export the rows as CSV, TSV, XLSX, JSON or JSONL, and give that file"
	for formats, why := range map[string]string{
		"xls xlsb":      "a binary Excel workbook (.xls or .xlsb), or one with a password; save it as .xlsx with no password, or as CSV",
		"ods numbers":   "an OpenDocument (.ods) or Numbers spreadsheet; save it as .xlsx or as CSV",
		"zip":           "a zip archive; unpack it, and give the file inside",
		"gz bz2 xz zst": "a compressed file (gzip or the like); unpack it first",
		"pdf parquet":   "a " + format + " file; export the data as CSV, XLSX or JSON",

		"toml yaml yml xml html htm sql":  strings.ToUpper(format) + noTable,
		"ini cfg conf env properties":     "a file of settings" + noTable,
		"sqlite sqlite3 duckdb mdb accdb": "a database" + noTable,
		"md doc docx odt rtf pptx":        "a document" + noTable,
		"png jpg jpeg gif svg":            "an image" + noTable,
	} {
		if slices.Contains(strings.Fields(formats), format) {
			return why
		}
	}
	return ""
}

// startsJSON reports whether a text opens as an object or a list of them does.
func startsJSON(text *bufio.Reader) bool {
	head, _ := text.Peek(text.Size()) // an error comes again when the text is read
	rest, list := bytes.CutPrefix(bytes.TrimSpace(head), []byte("["))
	rest = bytes.TrimSpace(rest)
	return bytes.HasPrefix(rest, []byte("{")) || list && bytes.HasPrefix(rest, []byte("]"))
}
