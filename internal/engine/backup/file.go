package backup

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/precept-graph/precept/graph/store"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A backup file is gzipped. It holds this line, and then each page with its length before it.
const magic = "precept backup\n"

// A page that claims to be larger than maxPageBytes is damaged.
const maxPageBytes = 256 << 20

// Write writes a backup from the pages that fetch returns, and returns its head.
func Write(to io.Writer, fetch func(token string) (*preceptv1.ExportRecordsResponse, error)) (*preceptv1.TreeHead, error) {
	w, _ := gzip.NewWriterLevel(to, gzip.BestSpeed) // it fails only for an invalid level
	if _, err := io.WriteString(w, magic); err != nil {
		return nil, err
	}
	for token := ""; ; {
		page, err := fetch(token)
		if err != nil {
			return nil, err
		}
		if _, err := protodelim.MarshalTo(w, page); err != nil {
			return nil, err
		}
		if token = page.GetNextPageToken(); token == "" {
			return page.GetHead(), w.Close()
		}
	}
}

// readPages yields a backup's pages. The backup is complete only if they end without an error.
func readPages(name string, from io.Reader) pages {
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
