package tenant

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// backupSubject stands for a backup among the recent looks, so that its later pages add none.
const backupSubject = "backup"

// beginsPersonalBackup reports whether a response is the first page of a backup that may have personal values.
func (t *Tenant) beginsPersonalBackup(req, res proto.Message) bool {
	page, isBackup := res.(*preceptv1.ExportRecordsResponse)
	return isBackup && !t.offline && req.(*preceptv1.ExportRecordsRequest).GetPageToken() == "" &&
		(page.GetNextPageToken() != "" || hasPersonalRecords(page))
}

func hasPersonalRecords(page *preceptv1.ExportRecordsResponse) bool {
	return slices.ContainsFunc(page.GetRecords(), func(r *preceptv1.StoredRecord) bool { return r.GetLabel() == record.LabelPersonal })
}

func (t *Tenant) recordBackup(ctx context.Context, caller *Caller) error {
	err := t.writer.RecordLook(ctx, caller, &storedv1.Look{Method: "ExportRecords", Export: true})
	if err == nil {
		t.recentLooks.add(seenBy{actor: caller.GetName()}, []string{backupSubject}, t.ledger.Now())
	}
	return err
}

// recordBackupPage records a page with personal values, unless its caller's backup has been recorded lately.
func (t *Tenant) recordBackupPage(ctx context.Context, caller *Caller, page *preceptv1.ExportRecordsResponse) error {
	unrecorded := t.recentLooks.without(seenBy{actor: caller.GetName()}, []string{backupSubject}, t.ledger.Now())
	if len(unrecorded) == 0 || !hasPersonalRecords(page) {
		return nil
	}
	return t.recordBackup(ctx, caller)
}
