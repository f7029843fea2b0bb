// Package backup copies a tenant out of one store and into another, with the
// same revisions and Merkle root. A backup holds records without their links,
// which follow from them. Carrying it between machines is left to others.
package backup

import (
	"context"
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	pageRecords = 2000
	pageBytes   = 2 << 20
)

// Page returns the page of a backup that a token asks for. The first, whose token
// is empty, fixes the backup at head. Records never change, so leaving out those
// of later revisions gives one state however much is written meanwhile.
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
	bytes := 0
	for owner, err := range record.JoinPersonal(s.Scan(ctx, store.Range{From: from, To: record.StagingPrefix})) { // what comes after is scratch
		if err != nil {
			return nil, err
		}
		if len(owners) == pageRecords || bytes > pageBytes {
			page.NextPageToken = strconv.FormatUint(size, 10) + "." + base64.RawURLEncoding.EncodeToString([]byte(owner.Key))
			break
		}
		owners, bytes = append(owners, owner), bytes+len(owner.Body)
		for _, secret := range owner.Personal.GetSecrets() {
			bytes += len(secret.GetValue())
		}
	}
	revisions, err := revisionsOf(ctx, s, owners)
	for i := 0; err == nil && i < len(owners); i++ {
		if o := owners[i]; revisions[i] > 0 && revisions[i] <= size {
			page.Records = append(page.Records, &preceptv1.StoredRecord{Key: o.Key, Label: o.Label, Body: o.Body})
			if o.Personal != nil {
				p := record.Personal(o.Record, o.Personal)
				page.Records = append(page.Records, &preceptv1.StoredRecord{Key: p.Key, Label: p.Label, Body: p.Body})
			}
		}
	}
	return page, err
}

func parseToken(token string, head uint64) (size uint64, from string, err error) {
	if token == "" {
		return head, "", nil
	}
	number, encoded, _ := strings.Cut(token, ".")
	size, err = strconv.ParseUint(number, 10, 63)
	key, keyErr := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || keyErr != nil || size > head {
		return 0, "", input.Errorf("page_token: %s is not one that this call returned", input.Quote(token))
	}
	return size, strings.ToValidUTF8(string(key), ""), nil
}

// revisionsOf returns the revision that each record came with. It is zero for
// one that is only staged, and for a policy version, which its entry also holds.
func revisionsOf(ctx context.Context, s store.Store, owners []record.WithPersonal) ([]uint64, error) {
	revisions, waiting := make([]uint64, len(owners)), map[string][]int{}
	var commits []string
	for i, o := range owners {
		var err error
		switch o.Label {
		case record.LabelEntry, record.LabelDecision:
			revisions[i], err = record.RevisionIn(o.Key)
		case record.LabelPointer, record.LabelLoad:
			revisions[i], err = revisionIn(o.Record)
		case record.LabelFact, record.LabelChunk:
			var key string
			if key, err = record.CommitOf(o.Record); waiting[key] == nil {
				commits = append(commits, key)
			}
			waiting[key] = append(waiting[key], i)
		}
		if err != nil {
			return nil, err
		}
	}
	recs, err := s.Get(ctx, commits)
	for i := 0; err == nil && i < len(recs); i++ {
		var revision uint64
		revision, err = revisionIn(recs[i])
		for _, place := range waiting[recs[i].Key] {
			revisions[place] = revision
		}
	}
	return revisions, err
}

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
