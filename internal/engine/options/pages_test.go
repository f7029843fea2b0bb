package options_test

import (
	"fmt"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestLaterPagesOfALongListAreDecidedAnewAndKeepToTheGrant(t *testing.T) {
	tt := newShop(t, "", isOpen)
	var lines []string
	for id := range 1100 {
		lines = append(lines, orderOf(fmt.Sprintf("a%04d", id), true))
	}
	tt.Facts(lines...)
	first, err := tt.ListOptions(t.Context(), tenant.Admin(), &request{Principal: "7", PageSize: 2})
	if err != nil {
		t.Fatal(err)
	}
	tt.SetClock("2026-06-02")
	tt.Facts(orderOf("a0000", false))
	next := &request{Principal: "7", PageSize: 2, PageToken: first.GetNextPageToken()}
	expectLines(t, list(t, tt, tenant.Admin(), next),
		`refund {"order":"a0000"}: Not possible. No refund of … on a closed order. Offer credit.`, `refund {"order":"a0001"}: Open.`)
	narrow := tt.Grant(&preceptv1.Grant{Name: "n", Roles: []string{"agent"}, Actions: []string{"*"}, Principal: "7", Options: true, Entities: []string{"Order/a0009"}})
	expectLines(t, list(t, tt, narrow, next), `refund {"order":"a0009"}: Open.`)
}
