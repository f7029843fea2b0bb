package changes

import (
	"strings"
	"testing"
	"time"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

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

func TestASearchSeesASet(t *testing.T) {
	b := newBank(t)
	id := b.allowed("mark", `"status":"frozen"`)
	const open, frozen = `find("Account", "status", "open").size()`, `find("Account", "status", "frozen").size()`
	b.between(open+" + "+frozen, 0, 2)
	b.report(id, succeeded, "")
	b.rule(open+" == 0 && "+frozen+" == 1", allow)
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

func TestAListHasTheNodeThatAnUndoneSetMayGiveBack(t *testing.T) {
	b := newBank(t)
	given, marked := b.did("give", `"to":"bob"`), b.did("mark", `"status":"frozen"`)
	b.wait(time.Hour)
	b.says("core", `"edge":"owner","from":"Account/1","to":"Person/bob"`, account(`"status":"frozen"`))
	b.report(given, undone, "")
	b.report(marked, undone, "")
	b.rule(`a.owner.id != "ann"`, deny)
	b.rule(`lookup("Person", "ann").value().accounts.size() == 0`, deny)
	b.rule(`find("Account", "status", "open").size() == 0`, deny)
}

func TestOneNodeBooksOneAllowAcrossLists(t *testing.T) {
	b := newBank(t)
	b.says("core", `"node":"Account/2","props":{"balance":100,"status":"open"}`)
	other := b.expect(&preceptv1.ValidateActionRequest{Action: "post", ArgsJson: `{"account":"2","n":1}`}, allow).GetDecisionId()
	b.report(other, succeeded, "e2")
	b.report(b.allowed("post", `"n":100`), succeeded, "e2")
	b.says("core", entry("e2", 1)[0], `"edge":"entry_of","from":"Entry/e2","to":"Account/2"`)
	b.rule(total+" < 100", deny)
}

func TestACapOnACreatedNodeOutlivesItsStandIn(t *testing.T) {
	b := newBank(t)
	b.load(schema+"  bill: {effect: irreversible, args: {account: Account}, about: [args.account.entries]}\n", policies+`---
{policy: once, version: 1, permits: [bill], rules: [{id: once, require: 'args.account.entries.all(e, prior(e, "bill").size() == 0)'}]}`)
	b.report(b.allowed("post", `"n":5`), succeeded, "e1")
	if b.Ask(request("bill", "")).GetVerdict() == allow {
		b.says("core", entry("e1", 5)...)
		b.expect(request("bill", ""), deny)
	}
}

func TestASearchSeesAnAmountThatIsDone(t *testing.T) {
	b := newBankWith(t, strings.Replace(schema, "balance: int", "balance: {type: int, indexed: true}", 1))
	b.says("cards", `"covers":["Account.balance"]`)
	b.did("withdraw", `"n":40`)
	b.rule(`find("Account", "balance", 60).size() == 1`, allow)
	b.rule(`find("Account", "balance", 7).size() == 0`, allow)
}
