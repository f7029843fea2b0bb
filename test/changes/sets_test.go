package changes

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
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

func (b *bank) storeLacks(text string) {
	b.t.Helper()
	for rec, err := range b.Store.Scan(b.t.Context(), store.Range{}) {
		b.must(err)
		if strings.Contains(string(rec.Body), text) {
			b.t.Errorf("the record %q has %q", rec.Key, text)
		}
	}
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

const total = "a.entries.sum(e, e.amount)"

func entry(id string, amount int) []string {
	return []string{
		fmt.Sprintf(`"node":"Entry/%s","props":{"amount":%d,"tag":"agent"}`, id, amount),
		fmt.Sprintf(`"edge":"entry_of","from":"Entry/%s","to":"Account/1"`, id),
	}
}

func TestAnAmountThatIsUndoneAfterASetComesOffIt(t *testing.T) {
	for _, isBooked := range []bool{false, true} {
		b := newBank(t)
		id := b.did("deposit", `"n":50`)
		if isBooked {
			b.wait(time.Hour)
			b.says("core", account(`"balance":150`))
		}
		b.did("reset", `"n":60`)
		b.report(id, undone, "") // which takes 50 off the 60
		b.expect(request("withdraw", `"n":60`), deny)
	}
}

func TestASetThatIsUndoneAfterALaterOneReadsTheEarlierValue(t *testing.T) {
	b := newBank(t)
	id := b.did("mark", `"status":"frozen"`)
	b.did("mark", `"status":"closed"`)
	b.report(id, undone, "")
	b.rule(`a.status == "closed"`, deny)
	b.says("core", account(`"status":"closed"`))
	b.rule(`a.status == "closed"`, deny)
}

func TestAValueThatTheSourceAlwaysHadBooksNoSetUnderAnAmount(t *testing.T) {
	b := newBank(t)
	id := b.allowed("reset", `"n":100`)
	b.says("core", account(`"balance":100`))
	b.did("deposit", `"n":50`)
	b.report(id, succeeded, "") // it may have run after the deposit
	b.expect(request("withdraw", `"n":150`), deny)
}

func TestThePastHasASetThatWasUndoneSince(t *testing.T) {
	b := newBank(t)
	id := b.did("mark", `"status":"frozen"`)
	then := b.now.Add(time.Minute).Format(time.RFC3339)
	b.wait(10 * time.Minute)
	b.report(id, undone, "")
	b.rule(`a.at(timestamp("`+then+`")).status == "open"`, deny)
}

func TestAnEdgeThatWasSetAgainHasNoKnownDate(t *testing.T) {
	b := newBank(t)
	b.did("give", `"to":"bob"`)
	b.did("give", `"to":"ann"`)
	b.rule(`a.fact("owner").valid_from < now - duration("24h")`, review)
	b.rule(`a.edges("owner").all(e, e.valid_from < now - duration("24h"))`, review)
	b.rule(`a.owner.edges("accounts").all(e, e.valid_from < now - duration("24h"))`, review)
}
