package load_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/backup"
	"github.com/precept-graph/precept/internal/engine/load"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// starter returns a tenant with the pack that init writes for a built-in map.
func starter(t *testing.T, name string) *Tenant {
	t.Helper()
	return starterAt(t, name, now)
}

func starterAt(t *testing.T, name, clock string) *Tenant {
	t.Helper()
	tt := New(t, clock)
	files, _, err := ingest.PackStarter{Map: name}.Draft()
	maps.DeleteFunc(files, func(name, _ string) bool {
		return strings.HasPrefix(name, "cases/") || name == "requests.jsonl" || name == "sources.yaml"
	})
	if err == nil {
		_, err = tt.TryPack(files)
	}
	if err != nil {
		t.Fatal(err)
	}
	return tt
}

func offer(t *testing.T, tt *Tenant, pack fs.FS) {
	t.Helper()
	files, err := ingest.PackFiles(pack)
	if err == nil {
		_, err = tt.OfferPack(t.Context(), files)
	}
	if err != nil {
		t.Fatal(err)
	}
}

const (
	shopifyOrder = "Name,Email,Created at,Total,Refunded Amount,Currency,Financial Status\n#1,ann@x.example,2026-05-30 10:00:00 +0000,100,30,EUR,partially_refunded"
	bodsPerson   = `{"recordId":"anon","recordType":"person","statementDate":"2026-01-01","recordDetails":{"personType":"anonymousPerson"}}`
)

func TestIDsFromAnotherKeyAreRefused(t *testing.T) {
	tt := New(t, now)
	key := tt.HashKey
	file(t, tt, "shopify-orders", shopifyOrder)

	var saved bytes.Buffer
	restored := NewStore(t)
	_, err := backup.Write(&saved, func(token string) (*preceptv1.ExportRecordsResponse, error) {
		return tt.ExportRecords(t.Context(), tenant.Admin(), &preceptv1.ExportRecordsRequest{PageToken: token})
	})
	if err == nil {
		_, err = backup.Restore(t.Context(), restored, "backup", &saved, Time(t, now).AsTime())
	}
	if err != nil {
		t.Fatal(err)
	}
	for name, tt := range map[string]*Tenant{"restarted": Open(t, tt.Store, now), "restored": Open(t, restored, now)} {
		file(t, tt, "shopify-orders", shopifyOrder)
		tt.HashKey = "another " + key
		id, _ := ingest.HashKey(func() ([]byte, error) { return []byte(tt.HashKey), nil }).ID("bob")
		for _, c := range [][3]string{
			{"shopify-orders", shopifyOrder}, {"shopify-orders", shopifyOrder, "--dry-run"},
			{"", `{"edge":"placed_by","from":"#1","to":"` + id + `","source":"shopify"}`},
		} {
			if _, err := tryFile(t, tt, c[0], c[1], c[2]); !errors.Is(err, load.ErrNewKey) {
				t.Errorf("%s, %q: got %v", name, c, err)
			}
		}
		file(t, tt, "shopify-orders", shopifyOrder, "--accept-new-key")
		file(t, tt, "shopify-orders", shopifyOrder)
	}
}

func TestAPacksMapIsChecked(t *testing.T) {
	tt := New(t, now)
	twice := clubPack(clubMap)
	twice["maps/other.yaml"] = clubMap
	for want, files := range map[string]map[string]string{
		`maps/members.yaml:6:61: Member has no property "levl"`: clubPack(strings.Replace(clubMap, "{level: row", "{levl: row", 1)),
		"maps/members.yaml:6:79: desk does not feed":            clubPack(strings.Replace(clubMap, "erp", "desk", 1)),
		"maps/members.yaml:8:1: ":                               clubPack(strings.Replace(clubMap, "snapshot", "snapshots", 1)),
		"maps/other.yaml":                                       twice,
	} {
		if _, err := tt.TryPack(files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := tryFile(t, tt, "members", roster(members(1))); err == nil || !strings.Contains(err.Error(), `there is no map "members"`) {
		t.Errorf("a pack that failed left its map: %v", err)
	}
}

func TestALaterPackReplacesAMapAndARestartDoesNotUndoThat(t *testing.T) {
	times := func(n int) map[string]string {
		return clubPack(strings.Replace(clubMap, "level: row.level", fmt.Sprint("level: row.level * ", n), 1))
	}
	s := NewStore(t)
	start := func(n int) *Tenant {
		tt := Open(t, s, now)
		var files []ingest.File
		for name, text := range times(n) {
			files = append(files, ingest.TextFile(name, text))
		}
		if _, err := tt.OfferPack(t.Context(), files); err != nil {
			t.Fatal(err)
		}
		return tt
	}
	expect := func(tt *Tenant, level int) {
		t.Helper()
		file(t, tt, "members", roster(members(1)))
		expectFields(t, tt, "Member/0", fmt.Sprint("level=", level))
	}
	tt := start(1)
	expect(tt, 1)
	if res, err := Open(t, s, now).TryPack(times(2)); err != nil || fmt.Sprint(res.GetNewMaps()) != "[members]" {
		t.Fatalf("got %v, %v", res, err)
	}
	expect(tt, 2)
	expect(start(1), 2)
	expect(start(3), 3)
}

func TestBuiltInMapsLoadOnTopOfTheExamplePacks(t *testing.T) {
	const modified = ",2026-05-01T00:00:00Z"
	samples := []struct{ name, text, node, field string }{
		{"shopify-orders", shopifyOrder, "Order/#1", "refunded=30.00 EUR"},
		{"stripe-payments", "id,Created (UTC),Amount,Amount Refunded,Currency,Status\nch_0,2026-03-01 00:00,1,0,usd,Paid", "Charge/ch_0", "amount=1.00 USD"},
		{"stripe-api", outcome("refund", "re_1", "ch_0", "pending", 50), "Refund/re_1", "amount=0.50 EUR"},
		{"salesforce-accounts", "Id,Name,OwnerId,LastModifiedDate\na,Acme,u" + modified, "Account/a", "owner=User/u"},
		{"salesforce-opportunities", "Id,Name,StageName,AccountId,LastModifiedDate\no,Big,Proposal,a" + modified, "Opportunity/o", "opportunity_of=Account/a"},
		{"salesforce-contracts", "Id,AccountId,Status,StartDate,ContractTerm\nc,a,Draft,2026-01-01,6", "Contract/c", "end_date=2026-06-30"},
		{"ofac-sdn", `999999,"X",-0- ,"SDGT"` + strings.Repeat(",-0- ", 8), "Listing/ofac-999999", "kind=organisation"},
		{"ofac-alt", `999999,999999,"aka","Y",-0- `, "Alias/ofac-999999", "alias_of=Listing/ofac-999999"},
		{"bods", bodsPerson, "Party/anon", "name=?"},
	}
	for _, pack := range []string{"refunds", "crm", "kyc"} {
		t.Run(pack, func(t *testing.T) {
			tt, folder := New(t, "2026-12-01"), os.DirFS("../../../seed/"+pack)
			offer(t, tt, folder)
			for _, s := range samples {
				file(t, tt, s.name, s.text, "--as-of", now)
				if file(t, tt, s.name, s.text, "--dry-run").GetSchemaChanged() {
					t.Errorf("%s would change the schema again", s.name)
				}
			}
			offer(t, tt, folder)
			for _, s := range samples {
				expectFields(t, tt, s.node, s.field)
			}
		})
	}
}

func TestABuiltInSchemaRedefinesNothing(t *testing.T) {
	const sources, actions = "sources: {shopify: {rank: 5, fresh_for: 1h, feeds: [Order]}, erp: {rank: 1, feeds: [Order]}}\n", "\nactions: {enter: {effect: read}}"
	tt := New(t, now)
	tt.Pack(sources+"nodes: {Order: {total: money}}"+actions, clubPolicy)
	file(t, tt, "shopify-orders", shopifyOrder)
	tt.Facts(`{"node":"Order/#1","props":{"total":"1.00 EUR"},"source":"erp"}`)
	expectFields(t, tt, "Order/#1", "total=100.00 EUR")
	tt.Pack(sources+"nodes: {Order: {total: money, note: string}}"+actions, clubPolicy)
	file(t, tt, "shopify-orders", shopifyOrder) // a later edition of the pack keeps what the map added
	tt.SetClock(now + "T02:00:00Z")
	if got := fields(t, tt, "Order/#1", now+"T02:00:00Z"); !strings.Contains(fmt.Sprint(got), "total=?") {
		t.Errorf("the source no longer goes stale: %q", got)
	}

	tt = New(t, now)
	tt.Pack(sources+"nodes: {Order: {total: decimal}}"+actions, clubPolicy)
	if _, err := tryFile(t, tt, "shopify-orders", shopifyOrder); err == nil || !strings.Contains(err.Error(), "Order.total is of type decimal") {
		t.Errorf("got %v", err)
	}
}

func TestAnAnonymousOwnerIsNotAnIdentifiedOne(t *testing.T) {
	tt := starter(t, "bods")
	send(t, tt, "bods", bodsPerson, `{"recordId":"co","recordType":"entity","statementDate":"2026-01-01","recordDetails":{"name":"Co"}}`,
		`{"recordId":"r","recordType":"relationship","statementDate":"2026-01-01","recordDetails":{"subject":"co","interestedParty":"anon"}}`)
	tt.Facts(`{"covers":["owners"],"of":"Party/co","source":"registry"}`)
	onboard := &preceptv1.ValidateActionRequest{Action: "customer.onboard", ArgsJson: `{"customer":"co"}`}
	tt.Expect(onboard, Review, "Party/anon.name")
	send(t, tt, "bods", strings.Replace(bodsPerson, `"personType":"anonymousPerson"`, `"names":[{"fullName":"Ann"}]`, 1))
	tt.Expect(onboard, Allow)
}
