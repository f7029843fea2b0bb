package rows

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/precept-graph/precept/internal/base/input"
)

// A workbook is held in memory, packed and unpacked.
const (
	maxWorkbook = 64 << 20
	maxUnpacked = 256 << 20
	maxStrings  = 5_000_000 // that its cells share
)

// A workbook is an XLSX file. Excelize reads its metadata, but not the cells: its stream of rows
// drops each cell's type and style, and takes damaged XML for the end of the sheet.
type workbook struct {
	*reader
	archive  *zip.Reader
	book     *excelize.File
	from1904 bool
	paths    map[string]string // of the parts, by the id of their relationship
	strings  []string
	formats  map[int]numberFormat // by style
}

// openWorkbook opens the sheet that is named, or else the one that is visible and has the map's columns.
func (r *reader) openWorkbook(raw io.Reader) (*table, error) {
	packed, err := io.ReadAll(io.LimitReader(raw, maxWorkbook+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", r.file.Name, err)
	}
	w := &workbook{reader: r, paths: map[string]string{}, formats: map[int]numberFormat{}}
	if len(packed) > maxWorkbook {
		return nil, w.tooLarge("is larger than %d MiB", maxWorkbook>>20)
	}
	if err := w.unpack(packed); err != nil {
		return nil, err
	}
	names, err := w.candidateSheets()
	if err != nil {
		return nil, err
	}
	var best *table
	var chosen []string
	for _, name := range names {
		rows, err := w.sheetSource(name)
		if err != nil {
			return nil, err
		}
		t, err := r.newTable(rows, true)
		if err != nil {
			return nil, err
		}
		if t.suitsMap() {
			best = t
			chosen = append(chosen, name)
		} else if len(chosen) == 0 && (best == nil || t.matches > best.matches || len(best.firstRows) == 0) {
			best = t // to say what it lacks
		}
	}
	if len(chosen) > 1 {
		return nil, r.errorf(0, "the sheets %s could each be the one to read; %s", quoteAll(chosen), setAdvice("sheet", "one of them"))
	}
	if all := w.book.GetSheetList(); len(chosen) == 1 && len(all) > 1 && r.file.Sheet == "" {
		others := slices.DeleteFunc(all, func(name string) bool { return name == chosen[0] })
		r.notef(0, "read the sheet %s, and passed over %s", quoteAll(chosen), quoteAll(others))
	}
	return best, nil
}

// suitsMap reports whether a table has each column that the map requires. If there is no map, it need only look like a table.
func (t *table) suitsMap() bool {
	if len(t.columns) == 0 {
		return t.usualRows > 0
	}
	return t.matches > 0 && !slices.ContainsFunc(t.columns, func(c *column) bool {
		return c.Missing == MissingFails && !slices.ContainsFunc(c.From, func(from string) bool {
			return slices.ContainsFunc(t.names, func(name string) bool { return foldName(name) == foldName(from) })
		})
	})
}

func (w *workbook) candidateSheets() (names []string, err error) {
	all := w.book.GetSheetList()
	for _, name := range all {
		visible, _ := w.book.GetSheetVisible(name) // it fails only for a name that no sheet may have
		if w.file.Sheet == "" && visible || strings.EqualFold(trim(name), trim(w.file.Sheet)) {
			names = append(names, name)
		}
	}
	switch {
	case len(names) > 0:
		return names, nil
	case w.file.Sheet != "":
		return nil, w.errorf(0, "there is no sheet %s%s", input.Quote(w.file.Sheet), input.Hint(w.file.Sheet, all))
	}
	return nil, w.errorf(0, "every sheet is hidden; %s", setAdvice("sheet", "one of "+quoteAll(all)))
}

func (w *workbook) unpack(packed []byte) error {
	metadata, err := w.metadataArchive(packed)
	if err != nil {
		return err
	}
	if w.book, err = excelize.OpenReader(metadata); err != nil {
		return w.damaged(0)
	}
	if len(w.book.GetSheetList()) == 0 {
		return w.errorf(0, "this is a zip archive with no sheets; unpack it, and give the file inside")
	}
	properties, err := w.book.GetWorkbookProps()
	w.from1904 = properties.Date1904 != nil && *properties.Date1904
	var links struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:",attr"`
			Target string `xml:",attr"`
		}
	}
	if cmp.Or(err, xml.Unmarshal(w.part("_rels/workbook.xml.rels"), &links)) != nil {
		return w.damaged(0)
	}
	for _, link := range links.Relationship {
		w.paths[link.ID] = link.Target
		if strings.HasSuffix(link.Type, "/sharedStrings") && w.strings == nil {
			if err := w.readStrings(link.Target); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *workbook) readStrings(target string) error {
	for items := elementsOf(w.part(target)); ; {
		var item richText
		if err := items.next("si", &item); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return w.damaged(0)
		}
		if w.strings = append(w.strings, item.String()); len(w.strings) > maxStrings {
			return w.tooLarge("has more than %d different texts", maxStrings)
		}
	}
}

func (w *workbook) tooLarge(format string, limit int) error {
	return w.errorf(0, "the workbook "+format+"; save it as CSV, which has no limit", limit)
}

func (w *workbook) damaged(line int) error {
	return w.errorf(line, "the workbook is damaged or cut short; export it again")
}

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = input.Quote(name)
	}
	return strings.Join(quoted, ", ")
}

// A workbook's metadata is decoded all at once, and a tag of five bytes can then take hundreds.
const (
	maxMetadataBytes = 32 << 20
	maxMetadataTags  = 1_000_000
)

// metadataArchive returns a zip archive of only the parts that name the sheets and give the styles.
// It refuses a workbook by the sizes that it declares, which no part can then exceed.
func (w *workbook) metadataArchive(packed []byte) (_ io.Reader, err error) {
	if w.archive, err = zip.NewReader(bytes.NewReader(packed), int64(len(packed))); err != nil {
		return nil, w.damaged(0)
	}
	var metadata bytes.Buffer
	var unpacked, size uint64
	to, tags := zip.NewWriter(&metadata), 0
	for _, f := range w.archive.File {
		unpacked += min(f.UncompressedSize64, maxUnpacked+1)
		if unpacked > maxUnpacked {
			return nil, w.tooLarge("unpacks to more than %d MiB", maxUnpacked>>20)
		}
		if !slices.Contains([]string{"_rels/.rels", "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/styles.xml"}, partName(f.Name)) {
			continue
		}
		if size += f.UncompressedSize64; size > maxMetadataBytes {
			return nil, w.tooLarge("has more than %d MiB of styles and names", maxMetadataBytes>>20)
		}
		if tags += bytes.Count(contentOf(f), []byte("<")); tags > maxMetadataTags {
			return nil, w.tooLarge("has more than %d tags for styles and names", maxMetadataTags)
		}
		if to.Copy(f) != nil {
			return nil, w.damaged(0)
		}
	}
	return &metadata, to.Close()
}

// part returns a file of the workbook, by the name that the workbook links to it by.
func (w *workbook) part(target string) []byte {
	name, absolute := strings.CutPrefix(target, "/")
	if !absolute {
		name = "xl/" + name
	}
	for _, f := range slices.Backward(w.archive.File) {
		if partName(f.Name) == partName(name) {
			return contentOf(f)
		}
	}
	return nil
}

func partName(name string) string { return strings.ToLower(strings.ReplaceAll(name, `\`, "/")) }

// contentOf unpacks a part. It returns nil if that is damaged.
func contentOf(f *zip.File) []byte {
	r, err := f.Open()
	if err != nil {
		return nil
	}
	content := bytes.NewBuffer(make([]byte, 0, f.UncompressedSize64+bytes.MinRead))
	if _, err := content.ReadFrom(r); err != nil || r.Close() != nil {
		return nil
	}
	return content.Bytes()
}
