package precept_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/internal/test/rig"
)

func look[R any](k *cashier, obligation string, result R, options ...precept.Option) (R, error) {
	return precept.Guard(k.Client(), "look", func(context.Context, map[string]any) (R, error) {
		k.runs.Add(1)
		return result, k.fail
	}, options...)(k.t.Context(), map[string]any{"duty": obligation})
}

func TestAnObligationThatIsNotMetStopsTheToolAndReleasesIt(t *testing.T) {
	k := newCashier(t)
	failing := precept.Handler{Before: func(_ context.Context, value json.RawMessage) error {
		return errors.New("cannot reach " + string(value))
	}}
	for _, options := range [][]precept.Option{nil, {precept.CallID("a")}, {precept.Meet("notify", precept.Handler{})}} {
		_, err := look(k, "notify", "", options...)
		refused(t, err, `the obligation "notify", which nothing here meets`)
	}
	_, err := look(k, "notify", "", precept.Meet("notify", failing))
	refused(t, err, `cannot reach "legal"`)
	k.ran(0)
	k.Expect("ALLOW FAILED, ALLOW FAILED, ALLOW FAILED, ALLOW FAILED")
}

func TestARefusedReplayDoesNotReleaseWhatMayHaveRun(t *testing.T) {
	k := newCashier(t)
	k.fail = errors.New("timed out")
	_, _ = look(k, "redact", "", precept.CallID("a"), precept.Meet("redact", precept.Redact()))
	_, err := look(k, "redact", "", precept.CallID("a"))
	refused(t, err, "it may have run")
	k.ran(1)
	k.Expect("ALLOW")
}

func TestRedactingATypedResult(t *testing.T) {
	type account struct{ Name, BankDetails string }
	k, redact := newCashier(t), precept.Meet("redact", precept.Redact())
	own := &account{"Acme", "DE89"}
	got, err := look(k, "redact", own, redact)
	rig.Check(t, err)
	if *got != (account{Name: "Acme"}) || own.BankDetails != "DE89" {
		t.Errorf("got %v, and the tool's own is %v", got, own)
	}
	if text, err := look(k, "redact", "bank_details: DE89", redact); text != "" || !errors.Is(err, precept.ErrWithheld) {
		t.Errorf("got %q, %v; want it withheld", text, err)
	}
	k.Expect("ALLOW SUCCEEDED, ALLOW SUCCEEDED")
}

func TestRedact(t *testing.T) {
	for result, want := range map[string]string{
		`{"a":[{"iban":1,"n":9007199254740993.10}],"IBAN":{}}`: `{"a":[{"n":9007199254740993.10}]}`,
		`[{"iban":1,"iban":2},null]`:                           `[{},null]`,
		`{"result":"{\"iban\":1,\"a\":2}","b":"{ \"c\":1}"}`:   `{"b":"{ \"c\":1}","result":"{\"a\":2}"}`,
		`"{\"iban\":1,\"a\":2}"`:                               `"{\"a\":2}"`,
		`{"a":"\"{\\\"I.B.A.N\\\":1}\""}`:                      `{"a":"\"{}\""}`,
		`{"lines":"{\"iban\":1}\n{\"iban\":2}"}`:               "",
		`{"a":"{\"b\":{\"iban\":1},\"b\":2}"}`:                 "",
		`{"content":[{"type":"text","text":"It is DE89."}]}`:   "",
		`["iban","DE89"]`:                                      "",
		`"iban"`:                                               "",
		`{} {"iban":1}`:                                        "",
		``:                                                     "",
	} {
		if got, err := precept.Redact().After(t.Context(), []byte(`["iban"]`), []byte(result)); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %s, %v; want %s", result, got, err, want)
		}
	}
	got, err := precept.Redact().After(t.Context(), []byte(`["Account.bank_details"]`), []byte(`{"Account.bank_details":1,"bankDetails":2,"name":3}`))
	if string(got) != `{"name":3}` {
		t.Errorf("a field with its type, as seed/crm names it: got %s, %v", got, err)
	}
	for _, value := range []string{`"iban"`, `null`, `[1]`, ``} {
		if precept.Redact().Before(t.Context(), []byte(value)) == nil {
			t.Errorf("the value %s was taken for a list of fields", value)
		}
	}
}
