package commit_test

import (
	"bytes"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/backup"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// restored returns the fixture on another store, filled from a backup.
func (d *fixture) restored() *fixture {
	d.t.Helper()
	var file bytes.Buffer
	to := tenanttest.NewStore(d.t)
	_, err := backup.Write(&file, func(token string) (*preceptv1.ExportRecordsResponse, error) {
		return d.ExportRecords(d.t.Context(), tenant.Admin(), &preceptv1.ExportRecordsRequest{PageToken: token})
	})
	d.expectError(err, codes.OK, "")
	_, err = backup.Restore(d.t.Context(), to, "the file", &file, tenanttest.Time(d.t, noon).AsTime())
	d.expectError(err, codes.OK, "")
	return &fixture{tenanttest.Open(d.t, to, noon), d.t, d.bot, d.executor}
}

func TestARestoreVoidsWhatMayHaveBeenSpentSinceTheBackup(t *testing.T) {
	tt := tenanttest.New(t, noon)
	tt.Pack(strings.Replace(tenanttest.RefundSchema, "effect: irreversible,", "effect: irreversible, redeem: required,", 1), tenanttest.RefundPolicy)
	tt.Facts(tenanttest.CoverAll, tenanttest.Order(1))
	d := fixtureOf(t, tt)
	_, redemption := d.permit(d.bot, keyed(tenanttest.Refund(1, 60), "k"))
	task, err := d.CreateTaskCredential(t.Context(), d.bot, &preceptv1.CreateTaskCredentialRequest{Actions: []string{"refund"}})
	d.expectError(err, codes.OK, "")

	d = d.restored()
	d.ask(d.bot, tenanttest.Refund(1, 1), deny, "STOPPED", "restored from a backup that ends at "+noon, "precept resume tenant")
	d.Resume()
	for _, d := range []*fixture{d, d.reopened(noon)} {
		_, err = d.Redeem(t.Context(), d.executor, redemption)
		d.expectError(err, codes.InvalidArgument, "permit")
		d.ask(d.bot, keyed(tenanttest.Refund(1, 60), "k"), deny, "ALREADY_DONE", "may have been done")
		if d.Recognise(task.GetToken()) != nil {
			t.Error("the task credential is back")
		}
	}
	d.SetClock("2026-06-01T13:00:00Z")
	d.expectError(d.LapsePermits(t.Context()), codes.OK, "")
	d.expectLeft(40)
	_, fresh := d.permit(d.bot, tenanttest.Refund(1, 40))
	d.redeem(fresh, allow)
}

func TestAnApprovalFromABackupMustBeGivenAgain(t *testing.T) {
	d := newContractFixture(t)
	req := &request{Action: "renew", ArgsJson: `{"contract":"1","months":12}`}
	req.ReviewId = d.ask(d.bot, req, review).GetDecisionId()
	d.expectError(d.approve(d.lawyer, req.GetReviewId()), codes.OK, "")
	d.fixture = d.restored()
	d.Resume()
	d.ask(d.bot, req, review)
	d.expectError(d.approve(d.lawyer, req.GetReviewId()), codes.OK, "")
	d.ask(d.bot, req, allow)
}

func TestUntilItIsResumedARestoredTenantObeysOnlyItsHost(t *testing.T) {
	d := refundFixture(t)
	admin := d.Grant(&preceptv1.Grant{Name: "former", Roles: []string{"admin"}})
	analyst := d.Grant(&preceptv1.Grant{Name: "ana", Roles: []string{"analyst"}})
	d = d.restored()
	d.setSwitch("tenant", "", true) // a second stop lets nobody in
	for method, by := range map[string]*tenant.Caller{"SetSwitch": admin, "ExportRecords": admin, "GetNodeHistory": analyst, "ReportOutcome": d.executor} {
		d.expectError(d.Authorize(t.Context(), by, method), codes.PermissionDenied, "PRECEPT_ADMIN_TOKEN")
	}
	_, err := d.AnswerProposal(t.Context(), admin, &preceptv1.AnswerProposalRequest{ProposalId: "1-00000000", Approve: true})
	d.expectError(err, codes.PermissionDenied, "restored")
	d.expectError(d.Authorize(t.Context(), d.bot, "ValidateAction"), codes.OK, "")

	made, err := d.EnsureAdmin(t.Context(), "")
	if err != nil || made == "" {
		t.Fatalf("a start made the token %q, %v", made, err)
	}
	d = d.restored()
	d.expectError(d.Authorize(t.Context(), d.Recognise(made), "SetSwitch"), codes.OK, "")
	d.expectError(d.Authorize(t.Context(), d.Grant(&preceptv1.Grant{Name: "erp", Roles: []string{"analyst"}}), "GetNodeHistory"), codes.OK, "")
	d.Resume()
	d.expectError(d.Authorize(t.Context(), analyst, "GetNodeHistory"), codes.OK, "")
}
