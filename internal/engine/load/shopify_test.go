package load_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// orderWebhook returns an order of 100.00 EUR that was shown as 200.00 USD, as it was at some second of a minute.
func orderWebhook(second int, status string, refunds ...string) string {
	return fmt.Sprintf(`{"id":55,"admin_graphql_api_id":"gid://shopify/Order/55","name":"#1","email":"Ann@x.example",
"created_at":"2026-05-30T12:00:00+02:00","updated_at":"2026-05-31T12:00:%02d+02:00","cancelled_at":null,"currency":"EUR",
"total_price":"100.00","total_outstanding":"0.00","total_price_set":{"presentment_money":{"amount":"200.00","currency_code":"USD"}},
"financial_status":%q,"fulfillment_status":"fulfilled","fulfillments":[{"status":"success","created_at":"2026-05-30T15:00:00+02:00"}],
"line_items":[{"name":"Mug","quantity":2,"price":"10.00","sku":""},{"name":"Pot","quantity":1,"price":"80.00","sku":"007"}],
"refunds":[%s]}`, second, status, strings.Join(refunds, ","))
}

func shopifyRefund(note, status, amount, currency string) string {
	return fmt.Sprintf(`{"note":%q,"transactions":[{"kind":"refund","status":%q,"amount":%q,"currency":%q}]}`, note, status, amount, currency)
}

func TestShopifysWebhookGivesWhatItsExportDoes(t *testing.T) {
	byWebhook, byExport := starter(t, "shopify-webhooks"), starter(t, "shopify-orders")
	send(t, byWebhook, "shopify-webhooks", orderWebhook(0, "partially_refunded", shopifyRefund("", "success", "30.00", "EUR")))
	file(t, byExport, "shopify-orders",
		"Name,Id,Email,Created at,Currency,Total,Refunded Amount,Outstanding Balance,Financial Status,Fulfilled at,Cancelled at,"+
			"Lineitem name,Lineitem quantity,Lineitem price,Lineitem sku\n"+
			"#1,55,ann@x.example,2026-05-30 12:00:00 +0200,EUR,100,30,0,partially_refunded,2026-05-30 15:00:00 +0200,,Mug,2,10.00,\n"+
			"#1,,ann@x.example,2026-05-30 12:00:00 +0200,,,,,,,,Pot,1,80.00,007")
	for _, node := range []string{"Order/#1", "LineItem/#1/1", "LineItem/#1/2"} {
		if got, want := fields(t, byWebhook, node, now), fields(t, byExport, node, now); !slices.Equal(got, want) || len(got) < 4 {
			t.Errorf("%s is %q, and by the export %q", node, got, want)
		}
	}
}

func TestWhatShopifysWebhooksLeaveToRefund(t *testing.T) {
	const partly = "partially_refunded"
	thirty, cent := shopifyRefund("", "success", "30.00", "EUR"), shopifyRefund("", "success", "0.01", "EUR")
	for name, c := range map[string]struct {
		bodies []string
		left   int
	}{
		"a late one":             {[]string{orderWebhook(5, partly, thirty), orderWebhook(4, "paid")}, 70},
		"a tie":                  {[]string{orderWebhook(5, partly, thirty, thirty), orderWebhook(5, partly, thirty), orderWebhook(5, "paid")}, 40},
		"a tie but for a cent":   {[]string{orderWebhook(5, partly, shopifyRefund("", "success", "29.99", "EUR"), cent), orderWebhook(5, partly, shopifyRefund("", "success", "29.99", "EUR"))}, 70},
		"pending and failed":     {[]string{orderWebhook(5, "paid", shopifyRefund("", "pending", "10.00", "EUR"), shopifyRefund("", "failure", "50.00", "EUR"))}, 90},
		"in the buyer's money":   {[]string{orderWebhook(5, partly, shopifyRefund("", "success", "50.00", "USD"))}, 75},
		"in a third currency":    {[]string{orderWebhook(5, partly, shopifyRefund("", "success", "1.00", "GBP"))}, 0},
		"refunded, with no list": {[]string{orderWebhook(5, partly)}, 0},
		"other topics": {[]string{
			orderWebhook(5, partly, thirty), `{"id":56}`, `{"id":55,"created_at":"2026-05-31T12:00:00Z"}`, `{"id":55,"admin_graphql_api_id":"gid://shopify/Refund/9","order_id":55}`,
			strings.Replace(orderWebhook(6, "paid"), "/Order/", "/DraftOrder/", 1), strings.Replace(orderWebhook(6, "paid"), "/55", "/820982911946154508", 1),
		}, 70},
	} {
		t.Run(name, func(t *testing.T) {
			tt := starter(t, "shopify-webhooks")
			send(t, tt, "shopify-webhooks", c.bodies...)
			expectLeft(tt, "order", "#1", c.left)
		})
	}
}

func TestAShopifyRefundThatNamesItsAllowCountsOnce(t *testing.T) {
	tt := starterAt(t, "shopify-webhooks", "2026-05-31T10:00:01Z")
	send(t, tt, "shopify-webhooks", orderWebhook(0, "paid"))
	var refunds []string
	for i := range 2 {
		allow := tt.Expect(&preceptv1.ValidateActionRequest{Action: "refund.issue", ArgsJson: `{"order":"#1","amount":"30.00 EUR"}`}, Allow)
		refunds = append(refunds, shopifyRefund(allow.GetDecisionId(), "success", "30.00", "EUR"))
		tt.SetClock(fmt.Sprintf("2026-05-31T10:00:0%dZ", 3+i))
		send(t, tt, "shopify-webhooks", orderWebhook(2+i, "partially_refunded", refunds...))
		expectLeft(tt, "order", "#1", 70-30*i)
	}
}

func TestADeletedShopifyOrderIsNotRefunded(t *testing.T) {
	const deletion, export = `{"id":55}`, "export"
	refund := &preceptv1.ValidateActionRequest{Action: "refund.issue", ArgsJson: `{"order":"#1","amount":"1.00 EUR"}`}
	stories := permutations([]string{orderWebhook(0, "paid"), orderWebhook(5, "paid"), deletion})
	stories = append(stories, []string{export, deletion}, []string{deletion, export},
		[]string{orderWebhook(0, "paid"), `{"id":55,"admin_graphql_api_id":"gid://shopify/Order/55"}`})
	for _, story := range stories {
		tt := starter(t, "shopify-webhooks")
		for _, step := range story {
			if step == export {
				file(t, tt, "shopify-orders", "Name,Id,Created at,Currency,Total,Outstanding Balance,Refunded Amount,Financial Status\n#1,55.0,2026-05-30T10:00:00Z,EUR,100,0,0,paid",
					"--as-of", "2026-05-31T09:00:00Z")
			} else {
				send(t, tt, "shopify-webhooks", step)
			}
		}
		tt.Expect(refund, Deny, "#not-deleted")
		send(t, tt, "shopify-webhooks", strings.ReplaceAll(orderWebhook(9, "paid"), "55", "56")) // another order takes the name
		tt.Expect(refund, Allow)
	}
}
