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

// newBankWithNotes has an action "note" with some change, and further fields for it to set.
func newBankWithNotes(t *testing.T, change string) *bank {
	t.Helper()
	const optional, personal = "{type: string, optional: true}", "{type: string, optional: true, personal: true}"
	b := newBankWith(t, strings.NewReplacer(
		"    balance: int\n", "    balance: int\n    memo: "+optional+"\n    copy: "+optional+"\n    holder: "+personal+"\n",
		"Person: {}", "Person: {name: "+personal+"}", "Entry: {", "Entry: {payee: "+personal+", ",
	).Replace(schema)+`
  note: {effect: reversible, args: {account: Account, text: string, name: {type: string, personal: true}}, changes: [`+change+`]}
  copy: {effect: reversible, args: {account: Account}, changes: [{node: args.account, set: {copy: args.account.memo}}]}`)
	b.Pack("pack: notes", "{policy: notes, version: 1, permits: [note, copy]}")
	b.says("core", `"node":"Account/2","props":{"balance":1,"status":"open","iban":"FR01"}`, `"covers":["Account","Person"]`)
	return b
}

// erases checks that no record has the name Zebedee, once a node is erased.
func (b *bank) erases(node string) {
	b.t.Helper()
	_, err := b.Erase(b.t.Context(), tenant.Admin(), &preceptv1.EraseRequest{Nodes: []string{node}})
	b.must(err)
	for rec, err := range b.Store.Scan(b.t.Context(), store.Range{}) {
		b.must(err)
		if strings.Contains(fmt.Sprint(string(rec.Body), rec.Links), "Zebedee") {
			b.t.Errorf("the record %q has it", rec.Key)
		}
	}
}

func TestFreeTextInAChangeIsErased(t *testing.T) {
	const setMemo, args = "{node: args.account, set: {memo: args.text}}", `"text":"call Zebedee","name":"x"`
	t.Run("in an indexed field", func(t *testing.T) {
		b := newBankWithNotes(t, "{create: Entry, set: {tag: args.text, entry_of: args.account}}")
		b.did("note", args)
		b.erases("Account/1")
	})
	t.Run("in a later message", func(t *testing.T) {
		b := newBankWithNotes(t, setMemo)
		b.did("note", args)
		b.rules(`{id: r, require: 'false', because: "See ${a.memo}."}`)
		b.expect(request("check", ""), deny)
		b.erases("Account/1")
	})
	t.Run("in a later change", func(t *testing.T) {
		b := newBankWithNotes(t, setMemo)
		b.did("note", args)
		b.did("copy", "")
		b.erases("Account/1")
	})
}

func TestAPersonalValueInAChangeIsErased(t *testing.T) {
	const args = `"text":"x","name":"Zebedee"`
	t.Run("with the node that it created", func(t *testing.T) {
		b := newBankWithNotes(t, "{create: Entry, set: {payee: args.name, entry_of: args.account}}")
		b.report(b.allowed("note", args), succeeded, "e1")
		b.says("core", `"node":"Entry/e1","props":{"amount":1,"tag":"agent","payee":"Zebedee"}`, entry("e1", 1)[1])
		b.erases("Entry/e1")
	})
	t.Run("with the node that it was copied from", func(t *testing.T) {
		b := newBankWithNotes(t, "{node: args.account, set: {holder: args.account.owner.name}}")
		b.says("core", `"node":"Person/ann","props":{"name":"Zebedee"}`)
		b.did("note", `"text":"x","name":"x"`)
		b.erases("Person/ann")
	})
	t.Run("from a message about another node", func(t *testing.T) {
		b := newBankWithNotes(t, "{node: args.account, set: {holder: args.name}}")
		b.did("note", args)
		b.rules(`{id: r, require: 'false', because: 'See ${lookup("Account", "1").value().holder}.'}`)
		b.expect(&preceptv1.ValidateActionRequest{Action: "check", ArgsJson: `{"account":"2"}`}, deny)
		b.erases("Account/1")
	})
}
