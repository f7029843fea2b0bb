package rows

import (
	"archive/zip"
	"bytes"
	"io"
	"slices"
	"strings"
)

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
