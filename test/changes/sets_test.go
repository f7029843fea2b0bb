package changes

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestASetThroughEachState(t *testing.T) {
	b := newBank(t)
	id := b.allowed("mark", `"status":"frozen"`)
	b.status("open", "frozen")
	b.report(id, succeeded, "")
	b.status("frozen")
	b.says("core", account(`"status":"open"`))
	b.status("open", "frozen")
	b.says("core", account(`"status":"frozen"`))
	b.status("frozen")
	b.says("core", account(`"status":"closed"`))
	b.status("closed") // the source has shown it, and moved on
}

func TestAnEarlierSetNeverComesBack(t *testing.T) {
	b := newBank(t)
	b.did("mark", `"status":"frozen"`)
	b.did("mark", `"status":"closed"`)
	b.status("closed")
	b.says("core", account(`"status":"closed"`))
	b.status("closed")
	b.says("core", account(`"status":"open"`))
	b.status("open")
}

func TestSetsThatOverlapMayEndInEitherOrder(t *testing.T) {
	b := newBank(t)
	first := b.allowed("mark", `"status":"frozen"`)
	b.did("mark", `"status":"closed"`)
	b.status("frozen", "closed")
	b.report(first, succeeded, "")
	b.status("frozen", "closed")
}

func TestALaggingSourceDoesNotBookASetByAnEarlierOnesValue(t *testing.T) {
	b := newBank(t)
	for _, status := range []string{"frozen", "open", "frozen"} {
		b.did("mark", `"status":"`+status+`"`)
	}
	b.says("core", account(`"status":"frozen"`))
	b.says("core", account(`"status":"open"`))
	b.status("open", "frozen")
}

func TestAValueThatTheSourceAlwaysHadBooksNoSet(t *testing.T) {
	b := newBank(t)
	b.allowed("mark", `"status":"open"`)
	b.says("cards", account(`"status":"open"`))
	b.did("mark", `"status":"closed"`)
	b.status("open", "closed") // the first may yet run
}

func TestAnUndoneSetReadsTheEarlierValueToo(t *testing.T) {
	b := newBank(t)
	b.did("mark", `"status":"frozen"`)
	id := b.did("mark", `"status":"closed"`)
	b.wait(time.Hour)
	b.says("core", account(`"status":"closed"`))
	b.report(id, undone, "")
	b.status("closed", "frozen")
	b.wait(time.Hour)
	b.says("core", account(`"status":"frozen"`))
	b.status("frozen")
}

func TestADoneSetMakesNoStaleFieldFresh(t *testing.T) {
	b := newBank(t)
	b.did("mark", `"status":"frozen"`)
	b.did("withdraw", `"n":40`)
	b.wait(49 * time.Hour)
	b.rule(`a.status == "frozen"`, review, "stale")
	b.rule(`a.status != "frozen"`, deny)
	b.rule(`a.balance >= 60`, review, "stale")
	b.rule(`a.balance >= 61`, deny)
}

func TestWhereAValueCameFromIsUnknownUntilItIsBooked(t *testing.T) {
	const coolingOff = `a.fact("iban").valid_from < now - duration("24h")`
	b := newBank(t)
	b.rule(coolingOff, allow)
	b.did("set_iban", `"iban":"DE02"`)
	b.rule(coolingOff, review, "no source has booked")
	b.says("core", account(`"iban":"DE02"`)+`,"valid_from":"`+b.now.Format(time.RFC3339)+`"`)
	b.rule(coolingOff, deny)
	b.allowed("set_iban", `"iban":"DE03"`)
	b.rule(coolingOff, deny) // a further change makes it no milder
}

func TestAPersonalValueIsErasedWithItsField(t *testing.T) {
	b := newBank(t)
	b.did("set_iban", `"iban":"DE02"`)
	b.rule(`a.iban.endsWith("02")`, allow)
	_, err := b.Erase(t.Context(), tenant.Admin(), &preceptv1.EraseRequest{Nodes: []string{"Account/1"}})
	b.must(err)
	b.storeLacks("DE02")
	b.says("core", account(`"iban":"DE01"`))
	b.rule(`a.iban != ""`, review, "erased")
	b.wait(time.Hour)
	b.says("core", account(`"iban":"DE02"`))
	b.rule(`a.iban != ""`, allow)
}

func TestFreeTextThatAChangeCarriesIsErasedFromLaterMessages(t *testing.T) {
	withNote := strings.Replace(schema, "    seats: map<int>\n", "    seats: map<int>\n    note: {type: string, optional: true}\n", 1) + `
  annotate:
    effect: reversible
    args: {account: Account, text: string}
    changes: [{node: args.account, set: {note: args.text}}]
`
	b := newBank(t)
	b.load(withNote, policies+"---\n{policy: notes, version: 1, permits: [annotate]}")
	b.says("core", account(`"note":"none"`))
	id := b.did("annotate", `"text":"the password is swordfish"`)
	b.rules(`{id: r, require: a.note == "", because: "It says ${a.note}."}`)
	b.expect(request("check", ""), deny, "swordfish")
	_, err := b.Erase(t.Context(), tenant.Admin(), &preceptv1.EraseRequest{DecisionIds: []string{id}})
	b.must(err)
	b.storeLacks("swordfish")
}

func (b *bank) storeLacks(text string) {
	b.t.Helper()
	for rec, err := range b.Store.Scan(b.t.Context(), store.Range{}) {
		b.must(err)
		if strings.Contains(string(rec.Body), text) {
			b.t.Errorf("the record %q has %q", rec.Key, text)
		}
	}
}

func TestNothingIsDoneToANodeThatIsNotBooked(t *testing.T) {
	b := newBank(t)
	b.did("post", `"n":5`)
	b.rules(`{id: r, obligations: {void: a.entries}}`)
	b.expect(request("check", ""), review, "is not booked yet")
}

func TestEveryWayOfLookingSeesASetEdge(t *testing.T) {
	const bob = `lookup("Person", "bob").value()`
	b := newBank(t)
	before := b.now.Format(time.RFC3339)
	id := b.allowed("give", `"to":"bob"`)
	looks := []string{
		`a.owner.id == "bob"`, "a in " + bob + ".accounts", `lookup("Person", "ann").value().accounts.size() == 0`,
		`a.reaches("owner", ` + bob + ")", bob + `.reachable("accounts").size() == 1`, bob + `.edges("accounts").size() == 1`,
		`a.at(now - duration("1s")).owner.id == "bob"`,
	}
	for _, look := range looks {
		b.rule(look, deny)
		b.rule("!("+look+")", deny)
	}
	b.report(id, succeeded, "")
	b.wait(time.Minute)
	for _, look := range looks {
		b.rule(look, allow)
	}
	b.rule(`a.at(timestamp("`+before+`")).owner.id == "ann"`, allow)
}

func TestAReadOfThePastSeesAChangeThatItsSourceDatedLater(t *testing.T) {
	b := newBank(t)
	b.did("withdraw", `"n":40`)
	b.did("post", `"n":5`)
	then := `a.at(timestamp("` + b.now.Add(time.Minute).Format(time.RFC3339) + `"))`
	b.wait(2 * time.Hour)
	from := `,"valid_from":"` + b.now.Add(time.Second).Format(time.RFC3339) + `"`
	b.says("core", account(`"balance":60`)+from, entry("e1", 5)[0]+from, entry("e1", 5)[1]+from, `"covers":["Account","Entry","entry_of"]`)
	b.rule("a.balance == 60 && "+total+" == 5", allow)
	b.rule(then+".balance == 60", allow)
	b.rule(then+".entries.size() == 0", deny)
}

func TestASearchSeesASet(t *testing.T) {
	b := newBank(t)
	id := b.allowed("mark", `"status":"frozen"`)
	const open, frozen = `find("Account", "status", "open").size()`, `find("Account", "status", "frozen").size()`
	b.between(open+" + "+frozen, 0, 2)
	b.report(id, succeeded, "")
	b.rule(open+" == 0 && "+frozen+" == 1", allow)
}

const total = "a.entries.sum(e, e.amount)"

func entry(id string, amount int) []string {
	return []string{
		fmt.Sprintf(`"node":"Entry/%s","props":{"amount":%d,"tag":"agent"}`, id, amount),
		fmt.Sprintf(`"edge":"entry_of","from":"Entry/%s","to":"Account/1"`, id),
	}
}

func TestACreatedNodeCountsOnce(t *testing.T) {
	for name, book := range map[string]func(b *bank, id string){
		"by its record": func(b *bank, id string) { b.report(id, succeeded, "e1") },
		"by its decision": func(b *bank, id string) {
			b.says("core", entry("e1", 40)[0]+`,"decision":"`+id+`"`)
		},
		"by time": func(b *bank, _ string) { b.wait(time.Hour); b.says("core", `"covers":["Entry","entry_of"]`) },
	} {
		t.Run(name, func(t *testing.T) {
			const found = `find("Entry", "tag", "agent").sum(e, e.entry_of == a ? e.amount : 0)`
			b := newBank(t)
			id := b.allowed("post", `"n":40`)
			b.between(total, 0, 40)
			b.between(found, 0, 40)
			b.report(id, succeeded, "")
			b.between(total, 40, 40)
			b.says("core", entry("e1", 40)...)
			b.between(total, 40, 80)
			book(b, id)
			b.between(total, 40, 40)
			b.between(found, 40, 40)

			b.report(id, undone, "")
			b.between(total, 0, 40)
		})
	}
}

func TestARecordBooksOneAllowAndOnlyIfItIsNew(t *testing.T) {
	b := newBank(t)
	b.says("core", entry("old", 1)...)
	b.report(b.allowed("post", `"n":40`), succeeded, "old")
	b.between(total, 41, 41)
	b.report(b.allowed("post", `"n":100`), succeeded, "e1")
	b.report(b.allowed("post", `"n":100`), succeeded, "e1")
	b.says("core", entry("e1", 100)[0]) // without its edge, it is not in the list
	b.between(total, 241, 241)
	b.says("core", entry("e1", 100)[1])
	b.between(total, 101, 241)
}

func TestPendingRowsOfBothSigns(t *testing.T) {
	b := newBank(t)
	b.allowed("post", `"n":100`)
	b.allowed("post", `"n":-100`)
	b.rule(total+" == 0", deny)
	b.between(total, -100, 100)
	b.rule("a.entries.exists(e, e.amount > 0)", deny)
	b.rule("a.entries.all(e, e.amount != 7)", allow)
	for range 20 {
		b.allowed("post", `"n":1`)
	}
	b.between(total, -100, 120)
	b.between("a.entries.size()", 0, 22)
}
