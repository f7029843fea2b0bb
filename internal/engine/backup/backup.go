// Package backup copies a tenant out of one store and into another, with the
// same revisions and Merkle root. A backup holds records without their links,
// which follow from them. Carrying it between machines is left to others.
package backup

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	pageRecords = 2000
	pageBytes   = 2 << 20
)

// Page returns the page of a backup that a token asks for. The first page, whose token is empty, fixes the backup
// at head. Records never change, so leaving out those of later revisions gives a consistent state under any writes.
func Page(ctx context.Context, s store.Store, head uint64, token string) (*preceptv1.ExportRecordsResponse, error) {
	size, from, err := parseToken(token, head)
	if err != nil {
		return nil, err
	}
	tree, _, err := ledger.ReadTree(ctx, s, size)
	if err != nil {
		return nil, err
	}
	page := &preceptv1.ExportRecordsResponse{Format: store.Format, Head: tree.Head()}

	var owners []record.WithPersonal
	var recs []store.Record
	bytes := 0
	lasting := []store.Range{{To: record.StagingPrefix}, store.Prefix(record.SignedEventKey(nil))} // the other keys are scratch
	for owner, err := range record.JoinPersonal(s.Scan(ctx, RangesFrom(from, lasting)...)) {
		if err != nil {
			return nil, err
		}
		if len(owners) == pageRecords || bytes > pageBytes {
			page.NextPageToken = strconv.FormatUint(size, 10) + "." + base64.RawURLEncoding.EncodeToString([]byte(owner.Key))
			break
		}
		owners, recs = append(owners, owner), append(recs, owner.Record)
		bytes += len(owner.Body)
		for _, secret := range owner.Personal.GetSecrets() {
			bytes += len(secret.GetValue())
		}
	}
	revisions, err := RevisionsOf(ctx, s, recs)
	if err != nil {
		return nil, err
	}
	add := func(rec store.Record) {
		page.Records = append(page.Records, &preceptv1.StoredRecord{Key: rec.Key, Label: rec.Label, Body: rec.Body})
	}
	for i, owner := range owners {
		if owner.Label == record.LabelDelivery {
			rec, belongs, err := record.DeliveryAsOf(owner.Record, size)
			if err != nil {
				return nil, err
			} else if belongs {
				add(rec)
			}
		} else if revisions[i] > 0 && revisions[i] <= size {
			add(owner.Record)
			if owner.Personal != nil {
				add(record.Personal(owner.Record, owner.Personal))
			}
		}
	}
	return page, nil
}

// RangesFrom returns what is left of some ranges, each of which has an end, from a key on.
func RangesFrom(key string, ranges []store.Range) (rest []store.Range) {
	for _, r := range ranges {
		if r.To > key {
			rest = append(rest, store.Range{From: max(r.From, key), To: r.To})
		}
	}
	return rest
}

func parseToken(token string, head uint64) (size uint64, from string, err error) {
	if token == "" {
		return head, "", nil
	}
	number, encoded, _ := strings.Cut(token, ".")
	size, err = strconv.ParseUint(number, 10, 63)
	key, keyErr := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || keyErr != nil || size > head {
		return 0, "", audit.BadPageToken(token)
	}
	return size, strings.ToValidUTF8(string(key), ""), nil
}

// RevisionsOf returns the revision at which each record was written. It is zero for a record
// that is only staged, and for a policy version, which a restore rebuilds from its pack's entry.
func RevisionsOf(ctx context.Context, s store.Store, recs []store.Record) ([]uint64, error) {
	revisions := make([]uint64, len(recs))
	byCommit := map[string][]int{} // the indexes of each load's facts and chunks
	for i, rec := range recs {
		var err error
		switch {
		case strings.HasPrefix(rec.Key, record.EntryPrefix):
			revisions[i], err = record.RevisionIn(rec.Key)
		case rec.Label == record.LabelPointer, rec.Label == record.LabelLoad:
			revisions[i], err = revisionIn(rec)
		case rec.Label == record.LabelFact, rec.Label == record.LabelChunk, rec.Label == record.LabelPersonal:
			var key string
			key, err = record.CommitOf(rec)
			byCommit[key] = append(byCommit[key], i)
		}
		if err != nil {
			return nil, err
		}
	}
	commits, err := s.Get(ctx, slices.Sorted(maps.Keys(byCommit)))
	if err != nil {
		return nil, err
	}
	for _, commit := range commits {
		revision, err := revisionIn(commit)
		if err != nil {
			return nil, err
		}
		for _, i := range byCommit[commit.Key] {
			revisions[i] = revision
		}
	}
	return revisions, nil
}

// revisionIn returns the revision that a pointer or a load's commit holds.
func revisionIn(rec store.Record) (uint64, error) {
	var pointer storedv1.Pointer
	var commit storedv1.Commit
	if rec.Label == record.LabelPointer {
		err := record.Decode(rec, &pointer)
		return pointer.GetRevision(), err
	}
	err := record.Decode(rec, &commit)
	return commit.GetRevision(), err
}

// A backup file is gzipped. It holds this line, and then each page with its length before it.
const magic = "precept backup\n"

// A page that claims to be larger than maxPageBytes is damaged.
const maxPageBytes = 256 << 20

// Write writes a backup from the pages that fetch returns, and returns its head.
func Write(to io.Writer, fetch func(token string) (*preceptv1.ExportRecordsResponse, error)) (head *preceptv1.TreeHead, _ error) {
	w, _ := gzip.NewWriterLevel(to, gzip.BestSpeed) // it fails only for an invalid level
	if _, err := io.WriteString(w, magic); err != nil {
		return nil, err
	}
	for page, err := range fetchPages(fetch) {
		if err == nil {
			_, err = protodelim.MarshalTo(w, page)
		}
		if err != nil {
			return nil, err
		}
		head = page.GetHead()
	}
	return head, w.Close()
}

type pages = iter.Seq2[*preceptv1.ExportRecordsResponse, error]

// fetchPages yields the pages that fetch returns, each for the token of the one before.
func fetchPages(fetch func(token string) (*preceptv1.ExportRecordsResponse, error)) pages {
	return func(yield func(*preceptv1.ExportRecordsResponse, error) bool) {
		for token := ""; ; {
			page, err := fetch(token)
			token = page.GetNextPageToken()
			if !yield(page, err) || token == "" {
				return
			}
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
