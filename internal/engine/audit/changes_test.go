package audit_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// call makes one call that must succeed.
func call[Req, Res any](t *testing.T, method func(context.Context, *tenant.Caller, Req) (Res, error), by *tenant.Caller, req Req) Res {
	t.Helper()
	res, err := method(t.Context(), by, req)
	if err != nil {
		t.Fatal(err)
	}
	return res
}

// changesOf reads all pages, and returns their changes oldest first.
func changesOf(t *testing.T, tt *tenanttest.Tenant, pageSize uint32) (lines []string) {
	for req := (&preceptv1.ListChangesRequest{PageSize: pageSize}); ; {
		res := call(t, tt.ListChanges, tenant.Admin(), req)
		for _, c := range res.GetChanges() {
			lines = slices.Insert(lines, 0, fmt.Sprintf("%s, %s: %s", c.GetActor(), c.GetKind(), c.GetSummary()))
		}
		req.PageToken = res.GetNextPageToken()
		if req.GetPageToken() == "" {
			return lines
		}
	}
}

func TestEveryChangeIsListedWithWhoMadeIt(t *testing.T) {
	tt, admin := tenanttest.New(t, "2026-03-01"), tenant.Admin()
	tt.Pack(tenanttest.RefundSchema, "{policy: p, version: 1, permits: [refund], rules: [{id: r, require: 'false', else: review}]}")
	tt.Facts(tenanttest.Order(1))
	bot, ann := tt.Agent("bot", "refund"), tt.Grant(&preceptv1.Grant{Name: "ann", Roles: []string{"reviewer"}, Groups: []string{"legal"}})
	task := call(t, tt.CreateTaskCredential, bot, &preceptv1.CreateTaskCredentialRequest{Task: "t1", Actions: []string{"refund"}})
	call(t, tt.RevokeGrant, bot, &preceptv1.RevokeGrantRequest{Id: task.GetGrant().GetId(), Reason: "done"})
	id := call(t, tt.ValidateAction, bot, tenanttest.Refund(1, 5)).GetReviewId()
	call(t, tt.AnswerReview, ann, &preceptv1.AnswerReviewRequest{ReviewId: id, Approve: true})
	call(t, tt.AnswerReview, admin, &preceptv1.AnswerReviewRequest{ReviewId: id, Reject: true, Note: "no"})
	call(t, tt.SetSwitch, admin, &preceptv1.SetSwitchRequest{Switch: &preceptv1.Switch{Kind: "tenant", Stop: true, Reason: "drill"}})
	call(t, tt.SetSwitch, admin, &preceptv1.SetSwitchRequest{Switch: &preceptv1.Switch{Kind: "tenant"}})
	call(t, tt.SetIssuer, admin, &preceptv1.SetIssuerRequest{Issuer: &preceptv1.Issuer{Issuer: "idp", JwksUrl: "https://idp.invalid/keys?secret", Audience: "shop"}})
	call(t, tt.SetIssuer, admin, &preceptv1.SetIssuerRequest{Issuer: &preceptv1.Issuer{Issuer: "idp"}})
	call(t, tt.SetWebhook, admin, &preceptv1.SetWebhookRequest{Webhook: &preceptv1.Webhook{Name: "ops", Url: "https://ops.invalid/secret?secret#secret"}})
	call(t, tt.SetWebhook, admin, &preceptv1.SetWebhookRequest{Webhook: &preceptv1.Webhook{Name: "ops"}})
	call(t, tt.RotateKeys, admin, &preceptv1.RotateKeysRequest{VoidPermits: true})
	want := strings.ReplaceAll(`admin, grant: granted bot: roles agent; actions refund; principal *
admin, grant: granted ann: roles reviewer; groups legal
bot, grant: granted bot in the task t1: roles agent; actions refund; from grant 3; until 2026-03-01T00:15:00Z
bot, revocation: revoked grant 5, of bot in the task t1: done
ann, approval: approved case ID (refund, by bot) until 2026-03-02T00:00:00Z
admin, rejection: rejected case ID (refund, by bot): no
admin, switch: stopped the tenant: drill
admin, switch: resumed the tenant
admin, issuer: trusted idp for the audience shop, with keys from idp.invalid
admin, issuer: stopped trusting idp
admin, webhook: set the webhook ops to send review, floor, denials to ops.invalid
admin, webhook: removed the webhook ops
admin, rotation: rotated the keys, and made the earlier permits void`, "ID", id)
	for _, pageSize := range []uint32{0, 1, 5} {
		if got := strings.Join(changesOf(t, tt, pageSize), "\n"); got != want {
			t.Errorf("in pages of %d:\n%s\nwant:\n%s", pageSize, got, want)
		}
	}
}
