package backup

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/precept-graph/precept/graph/store"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A backup file is gzip, of this line and then each page with its length before it.
const magic = "precept backup\n"

// maxPageBytes is the size in bytes past which a page can only be damaged.
const maxPageBytes = 256 << 20

// Write writes a backup from the pages that fetch returns, and returns its head.
func Write(to io.Writer, fetch func(token string) (*preceptv1.ExportRecordsResponse, error)) (*preceptv1.TreeHead, error) {
	w, err := gzip.NewWriterLevel(to, gzip.BestSpeed)
	if err == nil {
		_, err = io.WriteString(w, magic)
	}
	var page *preceptv1.ExportRecordsResponse
	for err == nil && (page == nil || page.GetNextPageToken() != "") {
		if page, err = fetch(page.GetNextPageToken()); err == nil {
			_, err = protodelim.MarshalTo(w, page)
		}
	}
	if err != nil {
		return nil, err
	}
	return page.GetHead(), w.Close()
}

// readPages yields a backup's pages. It is whole only if they end without an error.
func readPages(name string, from io.Reader) iter.Seq2[*preceptv1.ExportRecordsResponse, error] {
	return func(yield func(*preceptv1.ExportRecordsResponse, error) bool) {
		var r *bufio.Reader
		var first []byte
		if unzipped, err := gzip.NewReader(from); err == nil {
			r = bufio.NewReader(unzipped)
			first, _ = r.ReadSlice('\n') // an error leaves it short
		}
		if string(first) != magic {
			yield(nil, fmt.Errorf("%s is not a backup; make one with precept backup", name))
			return
		}
		for ended := false; ; {
			page := &preceptv1.ExportRecordsResponse{}
			err := protodelim.UnmarshalOptions{MaxSize: maxPageBytes}.UnmarshalFrom(r, page)
			switch {
			case ended && errors.Is(err, io.EOF): // and gzip's checksum was right
				return
			case ended || err != nil:
				err = fmt.Errorf("%s is damaged or cut short; use another backup", name)
			default:
				err = store.CheckFormat(name, uint64(page.GetFormat()))
			}
			ended = page.GetNextPageToken() == ""
			if !yield(page, err) || err != nil {
				return
			}
		}
	}
}
