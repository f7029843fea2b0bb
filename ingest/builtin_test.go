package ingest_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/ingest"
)

// export returns rows under the whole header of a real export. A row is written as "Header=cell|Header=cell".
func export(t *testing.T, name string, rows ...string) string {
	t.Helper()
	header, err := os.ReadFile("testdata/headers/" + name + ".csv")
	if err != nil {
		t.Fatal(err)
	}
	table := [][]string{strings.Split(strings.ReplaceAll(strings.TrimSpace(string(header)), `"`, ""), ",")}
	for _, row := range rows {
		cells := make([]string, len(table[0]))
		for pair := range strings.SplitSeq(row, "|") {
			column, cell, _ := strings.Cut(pair, "=")
			cells[slices.Index(table[0], column)] = cell
		}
		table = append(table, cells)
	}
	var text strings.Builder
	if err := csv.NewWriter(&text).WriteAll(table); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// convertBuiltin returns those lines of a built-in map that start with one of some prefixes, or all, or its error.
func convertBuiltin(t *testing.T, name, text string, prefixes ...string) []string {
	t.Helper()
	m, err := ingest.BuiltinMap(name)
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(converted(ingest.Conversion{Map: m}, text), func(line string) bool {
		return len(prefixes) > 0 && !slices.ContainsFunc(append(prefixes, "error"), func(p string) bool { return strings.HasPrefix(line, p) })
	})
}

func TestShopifyOrders(t *testing.T) {
	const (
		name  = "shopify-orders"
		each  = "Name=#1|Email=Ann@X.example|Created at=2026-03-01 19:00:00 -0500|Lineitem name=Mug, blue|Lineitem quantity=2|Lineitem price=10.00"
		first = each + "|Financial Status=partially_refunded|Currency=USD|Total=45.50|Refunded Amount=10.00|Outstanding Balance=5.00|Billing Zip='02134|Notes=two\nlines|Id=5.47812E+12"
	)
	ann := "Customer/" + hashed("ann@x.example")
	expectLines(t, name, convertBuiltin(t, name, export(t, name, first, each+"|Lineitem sku=007",
		first+"|Name=#2|Email=|Currency=JPY|Total=900.00|Refunded Amount=0.00|Outstanding Balance=|Financial Status=voided|Cancelled at=2026-03-03 00:00:00 +0000")),
		"node:Order/#1,props:{placed_at:2026-03-02,total:45.50 USD,refunded:10.00 USD,outstanding:5.00 USD,financial_status:partially_refunded,fulfilled_at:null,cancelled_at:null},valid_from:2026-03-02",
		"node:"+ann+",props:{email:ann@x.example},valid_from:always",
		"edge:placed_by,from:Order/#1,to:"+ann+",valid_from:2026-03-02",
		"node:LineItem/#1/1,props:{name:Mug, blue,quantity:2,price:10…,sku:null},valid_from:always",
		"edge:item_of,from:LineItem/#1/1,to:Order/#1,valid_from:always",
		"covers:[items],of:Order/#1,snapshot:true,valid_from:always",
		"node:LineItem/#1/2,props:{name:Mug, blue,quantity:2,price:10…,sku:007},valid_from:always",
		"edge:item_of,from:LineItem/#1/2,to:Order/#1,valid_from:always",
		"node:Order/#2,props:{placed_at:2026-03-02,total:900 JPY,refunded:0 JPY,outstanding:null,financial_status:voided,fulfilled_at:null,cancelled_at:2026-03-03},valid_from:2026-03-02",
		"node:LineItem/#2/1…", "edge:item_of…", "covers:[placed_by],of:Order/#2,snapshot:true,valid_from:2026-03-02", "covers:[items],of:Order/#2…")

	for id, isKept := range map[string]bool{"5478120000001": true, "": false, "5.47812E+12": false} {
		got := fmt.Sprint(convertBuiltin(t, name, export(t, name, first+"|Id="+id)))
		if strings.Contains(got, "OrderNumber/"+id) != isKept || strings.Contains(got, "error") {
			t.Errorf("the id %q gave %s", id, got)
		}
	}

	for want, rows := range map[string][]string{
		`error: in.csv:2: column "Refunded Amount"…`:    {first + "|Refunded Amount="},
		"error: in.csv:2: …the first of its rows":       {each, first},
		"error: in.csv:4: …two records share one name…": {first, first + "|Created at=2026-04-01 10:00:00 -0500"},
	} {
		expectLines(t, name, convertBuiltin(t, name, export(t, name, rows...)), want)
	}
	expectLines(t, "with no items or emails", convertBuiltin(t, name, "Name,Created at,Currency,Total,Refunded Amount,Financial Status\n#1,2026-03-02T00:00:00Z,EUR,5,0,paid"),
		"node:Order/#1,props:{placed_at:2026-03-02,total:5.00 EUR,refunded:0.00 EUR,outstanding:null,financial_status:paid}…", "…say nothing of Customer, LineItem, item_of, placed_by")
	expectLines(t, "with no refunds", convertBuiltin(t, name, "Name,Created at,Currency,Total,Financial Status\n#1,2026-03-02T00:00:00Z,EUR,5,paid"), `error: …"Refunded Amount"…`)
}

func TestStripePayments(t *testing.T) {
	const (
		name = "stripe-payments"
		paid = "id=ch_1|Created date (UTC)=2026-03-01 02:38:54|Amount=15.00|Amount Refunded=0.00|Currency=usd|Captured=true|" +
			"Converted Currency=eur|Fee=0.74|Mode=Live|Status=Paid|Customer ID=cus_1"
		at = "2026-03-01T02:38:54Z"
	)
	for _, header := range []string{"Created date (UTC)", "Created (UTC)"} {
		expectLines(t, header, convertBuiltin(t, name, strings.Replace(export(t, name, paid, paid+"|id=|Status=requires_payment_method"), "Created date (UTC)", header, 1)),
			"node:Charge/ch_1,props:{created_at:"+at+",amount:15.00 USD,refunded:0.00 USD,status:succeeded,captured:true,disputed:false,live:true,fee:0.74 EUR},valid_from:"+at,
			"node:Customer/cus_1,valid_from:always", "edge:paid_by,from:Charge/ch_1,to:Customer/cus_1,valid_from:"+at,
			"covers:[captured_amount],of:Charge/ch_1,valid_from:"+at, "…no fact of 1 of the 2 rows")
	}
	for row, want := range map[string]string{
		"Status=Refunded|Amount Refunded=15.00":                     "…refunded:15.00 USD,status:succeeded…",
		"Status=Failed|Captured=false|Converted Currency=|Fee=0.00": "…status:failed,captured:false,…fee:null}…",
		"Currency=jpy|Amount=1500|Amount Refunded=0|Mode=Test":      "…amount:1500 JPY,…live:false…",
		"Dispute Status=needs_response":                             "…disputed:true…",
		"Disputed Amount=15.00":                                     "…disputed:true…",
		"Amount Refunded=":                                          `error: in.csv:2: column "Amount Refunded"…`,
	} {
		expectLines(t, row, convertBuiltin(t, name, export(t, name, paid+"|"+row), "node:Charge"), want)
	}
	expectLines(t, "few columns", convertBuiltin(t, name, "id,Created (UTC),Amount,Amount Refunded,Currency,Status\nch_1,2026-03-01 00:00,1,0,usd,Paid", "node", "covers:[paid_by"),
		"node:Charge/ch_1,props:{created_at:2026-03-01,amount:1.00 USD,refunded:0.00 USD,status:succeeded},valid_from:2026-03-01")
}

func TestStripeAPI(t *testing.T) {
	const name, created = "stripe-api", `"created":1772323200` // 2026-03-01
	charge := func(currency string, amount int, more string) string {
		return fmt.Sprintf(`{"object":"charge","id":"ch_1",%s,"status":"succeeded","currency":%q,"amount":%d,%s}`, created, currency, amount, more)
	}
	for currency, want := range map[string]string{
		"usd": "123.00 USD", "jpy": "12300 JPY", "kwd": "12.300 KWD", "isk": "123 ISK", "ugx": "123 UGX", "huf": "123.00 HUF", "mga": "12300.00 MGA",
	} {
		expectLines(t, currency, convertBuiltin(t, name, charge(currency, 12300, `"amount_refunded":12300`), "node"), "…amount:"+want+",refunded:"+want+",…")
	}
	const refund = `{"object":"refund","id":"re_1",` + created + `,"status":"pending","currency":"eur","amount":250,"charge":"ch_1","reason":null}`
	const refunded = "node:Refund/re_1,props:{created_at:2026-03-01,amount:2.50 EUR,status:pending,reason:null},valid_from:2026-03-01"
	const linked, whole = "edge:charge,from:Refund/re_1,to:Charge/ch_1,valid_from:2026-03-01", "covers:[refunds],of:Charge/ch_1,"
	event := func(object string) string {
		return `{"object":"event","id":"evt_1","created":1772409600,"data":{"object":` + object + `}}`
	}
	for text, want := range map[string][]string{
		`{"object":"list","data":[` + refund + `]}`: {refunded, linked},
		event(refund): {refunded + ",ref:evt_1,as_of:2026-03-02T00:00:00.000001Z", linked + "…"},
		event(`{"object":"balance","available":[]}`): {"…no fact of 1 of the 1 rows"},
		charge("eur", 900, `"amount_refunded":250,"customer":{"id":"cus_1"},"refunds":{"has_more":false,"data":[`+refund+`]}`): {
			"node:Charge/ch_1…", "node:Customer/cus_1…", "edge:paid_by,from:Charge/ch_1,to:Customer/cus_1…", refunded, linked, "covers:[totals]…", whole + "valid_from:2026-03-01",
		},
		charge("eur", 900, `"amount_refunded":500,"customer":null,"refunds":{"has_more":true,"data":[`+refund+`]}`): {
			"node:Charge/ch_1…", refunded, linked, "covers:[paid_by]…", "covers:[totals]…", whole + "retract:true…",
		},
		charge("eur", 900, `"customer":null`): {`error: in.json:1: …amount_refunded…`},
		event(`{"object":"dispute","id":"dp_1",` + created + `,"status":"lost","currency":"eur","amount":900,"charge":{"id":"ch_1"},"reason":"fraudulent"}`): {
			"node:Dispute/dp_1,props:{created_at:2026-03-01,amount:9.00 EUR,status:lost,reason:fraudulent}…",
			"edge:contests,from:Dispute/dp_1,to:Charge/ch_1…", "node:Charge/ch_1,props:{disputed:true}…",
		},
	} {
		expectLines(t, text, convertBuiltin(t, name, text), want...)
	}
}

func TestSalesforceExports(t *testing.T) {
	const (
		accounts, contracts = "salesforce-accounts", "salesforce-contracts"
		account             = "ID=001A0000006Vm9r|ISDELETED=false|NAME=Acme|ANNUALREVENUE=8.48E10|NUMBEROFEMPLOYEES=120|OWNERID=005A0000000aBcD|" +
			"LASTMODIFIEDDATE=2026-03-01T00:00:00.000Z|SYSTEMMODSTAMP=2026-03-02T00:00:00.000Z"
		contract = "Id=800A0000000aaaaIAA|AccountId=001A0000006Vm9r|StartDate=2026-01-01|ContractTerm=12|OwnerId=u1|Status=Activated|IsDeleted=false|" +
			"ContractNumber=00000100|LastModifiedDate=2026-03-01T00:00:00.000Z|SystemModstamp=2026-03-02T00:00:00.000Z"
		acme, dated = "Account/001A0000006Vm9rIAC", ",valid_from:2026-03-01,as_of:2026-03-02"
	)
	expectLines(t, accounts, convertBuiltin(t, accounts, export(t, accounts, account)),
		"node:"+acme+",props:{name:Acme,account_type:null,industry:null,billing_country:null,annual_revenue:84800000000,employees:120,modified_at:2026-03-01}"+dated,
		"node:User/005A0000000aBcDIAU,valid_from:always…", "edge:owner,from:"+acme+",to:User/005A0000000aBcDIAU"+dated, "edge:parent,from:"+acme+",to:null"+dated)
	for _, c := range []struct{ name, row, prefix, want string }{
		{accounts, account + "|ISDELETED=true|OWNERID=", "", "node:" + acme + ",retract:true" + dated},
		{accounts, account + "|PARENTID=001a0000006vm9r", "edge:parent", "…to:Account/001a0000006vm9rAAA,…"},
		{accounts, account + "|PARENTID=000000000000000", "edge:parent", "…to:null,…"},
		{accounts, account + "|OWNERID=", "", `error: in.csv:2: column "OWNERID"…`},
		{accounts, account + "|ID=006A0000006Vm9r", "", "error: in.csv:2: the id is not that of an account…"},
		{contracts, contract, "node:Contract", "…{number:00000100,status:Activated,start_date:2026-01-01,end_date:2026-12-31,term_months:12,modified_at:2026-03-01}" + dated},
		{contracts, contract + "|StartDate=2027-03-01", "node:Contract", "…end_date:2028-02-29,…"},
		{contracts, contract + "|StartDate=|Status=Draft", "node:Contract", "…start_date:null,end_date:null,…"},
		{contracts, contract + "|ContractTerm=", "node:Contract", "…end_date:null,term_months:null,…"},
		{contracts, contract, "edge:contract_of", "…to:" + acme + dated},
	} {
		expectLines(t, c.row, convertBuiltin(t, c.name, export(t, c.name, c.row), c.prefix), c.want)
	}
	expectLines(t, "an EndDate", convertBuiltin(t, contracts, "Id,AccountId,Status,StartDate,EndDate,ContractTerm\nc,a,Activated,2026-01-01,2026-06-30,12", "node"), "…end_date:2026-06-30,…")
	expectLines(t, "a report", convertBuiltin(t, "salesforce-opportunities", "Opportunity ID,Opportunity Name,Stage,Amount Currency,Amount,Account ID\no,Big,Closed Won,eur,500.5,", "node", "edge"),
		"node:Opportunity/o,props:{name:Big,stage:Closed Won,amount:500.5,currency:EUR}", "edge:opportunity_of,from:Opportunity/o,to:null")
}

func TestOFACLists(t *testing.T) {
	nulls := strings.Repeat(",-0- ", 7)
	expectLines(t, "sdn", convertBuiltin(t, "ofac-sdn", `7,"MADE UP, S.A.",-0- ,"SDGT] [SYRIA"`+nulls+",-0- \r\n"+`8,"DOE, Jo","individual","SDGT"`+nulls+`,"Linked To: X."`+"\r\n\x1a"),
		"node:Listing/ofac-7,props:{name:MADE UP, S.A.,kind:organisation,remarks:null}", "node:Program/SDGT", "node:Program/SYRIA",
		"edge:listed_under,from:Listing/ofac-7,to:Program/SDGT", "edge:listed_under,from:Listing/ofac-7,to:Program/SYRIA",
		"node:Listing/ofac-8,props:{name:DOE, Jo,kind:individual,remarks:Linked To: X.}", "edge:listed_under,from:Listing/ofac-8,to:Program/SDGT")
	const alias = `7,12,"fka","MADE UP",-0- ` + "\r\n\x1a"
	expectLines(t, "alt", convertBuiltin(t, "ofac-alt", alias), "node:Alias/ofac-12,props:{name:MADE UP,kind:fka}", "edge:alias_of,from:Alias/ofac-12,to:Listing/ofac-7")
	expectLines(t, "the wrong list", convertBuiltin(t, "ofac-sdn", alias), "error: in.csv…")
}

func TestARowMayTakeMuchWork(t *testing.T) {
	var programs []string
	for i := range 200 {
		programs = append(programs, fmt.Sprint("P", i))
	}
	row := `7,"MADE UP",-0- ,"` + strings.Join(programs, "] [") + `"` + strings.Repeat(",-0- ", 8) + "\r\n\x1a"
	if got := convertBuiltin(t, "ofac-sdn", row); len(got) != 1+2*len(programs) {
		t.Errorf("got %d lines, the first %q", len(got), got[0])
	}
}

func TestBODSStatements(t *testing.T) {
	statement := func(kind, status, details string) string {
		return fmt.Sprintf(`{"recordId":"r","recordType":%q,"recordStatus":%q,"statementDate":"2026-03-01","recordDetails":{%s}}`, kind, status, details)
	}
	holding := func(status, interests string) string {
		return statement("relationship", status, `"subject":"co","interestedParty":"p","interests":[`+interests+"]")
	}
	share := func(share string) string {
		return `{"type":"shareholding","startDate":"2026-01-01","share":{` + share + "}}"
	}
	const ends, since = ",from:Party/p,to:Party/co,key:r,", ",valid_from:2026-01-01,moves:true,as_of:2026-03-01"
	const owns, unknown = "edge:owns" + ends, "props:{share:null,share_min:null,share_max:null}"
	for text, want := range map[string][]string{
		holding("new", share(`"exact":33.33`)):                        {owns + "props:{share:33.33,share_min:null,share_max:null}" + since},
		holding("new", share(`"exclusiveMinimum":25,"maximum":50`)):   {owns + "props:{share:null,share_min:25.000000000000000001,share_max:50}" + since},
		holding("new", share(`"minimum":75`)):                         {owns + "props:{share:null,share_min:75,share_max:null}" + since},
		holding("new", share(`"exact":10`)+","+share(`"exact":20`)):   {owns + "props:{share:30,…"},
		holding("new", share(`"exact":10`)+","+share(`"maximum":95`)): {owns + "props:{share:null,share_min:10,share_max:100}" + since},
		holding("new", share(`"exact":10`)+","+share("")):             {owns + "props:{share:null,share_min:10,share_max:null}" + since},
		holding("new", ""): {owns + unknown + "…"},
		holding("new", `{"directOrIndirect":"unknown"}`):                        {owns + unknown + "…"},
		holding("new", `{"type":"boardChair","share":{"exact":30}}`):            nil,
		holding("new", `{"type":"appointmentOfBoard"}`):                         {"edge:controls" + ends + "…"},
		holding("new", `{"type":"votingRights","share":{"exact":51}}`):          {"edge:votes" + ends + "props:{share:51,…"},
		holding("new", `{"type":"shareholding","directOrIndirect":"indirect"}`): {"edge:owns_indirectly" + ends + unknown + "…"},
		holding("new", `{"startDate":"2026-01-01","endDate":"2026-02-01"}`):     {owns + unknown + since, owns + "retract:true,valid_from:2026-02-01…"},
		holding("new", share(`"exact":101`)):                                    {"error: in.json:1: a share is not a percentage…"},
		holding("new", share(`"minimum":50,"maximum":25`)):                      {"error: in.json:1: a share's minimum…"},
		holding("new", share(`"exclusiveMinimum":25,"exclusiveMaximum":25`)):    {"error: in.json:1: a share's minimum…"},
		holding("new", `{"startDate":"2026-02-01","endDate":"2026-01-01"}`):     {"error: in.json:1: an interest ends before…"},
		holding("gone", ""): {"error: in.json:1: recordStatus…"},
		holding("closed", share(`"exact":5`)): {
			owns + "props:{share:5,…valid_from:2026-01-01,moves:true,as_of:2025-12-31T23:59:…", owns + "retract:true,valid_from:2026-03-01…",
			"edge:owns_indirectly…retract…", "edge:votes…retract…", "edge:controls…retract…",
		},
		statement("relationship", "new", `"subject":"co","interestedParty":{"reason":"unknown"}`): {"edge:owns,from:Party/unspecified-r,to:Party/co,…"},
		statement("relationship", "new", `"subject":{"reason":"unknown"},"interestedParty":"p"`):  nil,
		statement("person", "new", `"personType":"anonymousPerson"`):                              {"node:Party/r,props:{kind:person,jurisdiction:null,record_closed:false},…"},
		statement("person", "closed", `"names":[{"type":"birth","fullName":"B"},{"type":"legal","fullName":"L"}]`): {
			"node:Party/r,props:{kind:person,jurisdiction:null,record_closed:true},valid_from:always…", "node:Party/r,props:{name:L},…",
		},
		statement("entity", "new", `"name":"J","entityType":{"type":"arrangement"},"jurisdiction":{"code":"GB"}`): {
			"node:Party/r,props:{kind:arrangement,jurisdiction:GB,record_closed:false},…", "node:Party/r,props:{name:J},…",
		},
		`{"statementID":"s","statementType":"entityStatement"}`: {"error: in.json:1: …recordType…"},
	} {
		expectLines(t, text, convertBuiltin(t, "bods", text, "node", "edge:owns", "edge:votes", "edge:controls"), want...)
	}
}
