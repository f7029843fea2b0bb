package tenanttest

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant"
)

// A Bank is an HTTP API on loopback, from which the pack of [WalletSchema] can be read live.
type Bank struct {
	// Down makes it answer every call with 503.
	Down atomic.Bool

	url     string
	answers sync.Map // each path's JSON
}

// NewBank returns a bank with some wallets, each of which has 100.00 EUR and one voucher of 5.00 EUR.
func NewBank(t testing.TB, ids ...string) *Bank {
	b := &Bank{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch answer, exists := b.answers.Load(r.URL.Path); {
		case b.Down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case !exists:
			w.WriteHeader(http.StatusNotFound)
		default:
			_, _ = fmt.Fprint(w, answer)
		}
	}))
	t.Cleanup(server.Close)
	b.url = server.URL
	for _, id := range ids {
		b.SetBalance(id, 100)
		b.answers.Store("/wallets/"+id+"/vouchers", fmt.Sprintf(`[{"id":"v-%[1]s","wallet":%[1]q,"amount":"5.00"}]`, id))
	}
	return b
}

// SetBalance gives a wallet some whole euros.
func (b *Bank) SetBalance(id string, euros int) {
	b.answers.Store("/wallets/"+id, fmt.Sprintf(`{"id":%[1]q,"balance":"%d.00","holder":"Holder %[1]s"}`, id, euros))
}

// Files returns the pack, by path, with the sources file that reads the bank. Its books have no lag.
func (b *Bank) Files() map[string]string {
	return map[string]string{
		"schema.yaml":     strings.Replace(WalletSchema, "lag: 1h", "lag: 0s", 1),
		"policies/p.yaml": WalletPolicy,
		"maps/wallets.yaml": `{map: wallets, source: bank, columns: {id: id, balance: {type: money, currency: EUR}, holder: holder},
  facts: [{node: {Wallet: row.id}, props: {balance: row.balance, holder: row.holder}}]}`,
		"maps/vouchers.yaml": `{map: vouchers, source: bank, columns: {id: id, wallet: wallet, amount: {type: money, currency: EUR}},
  facts: [{node: {Voucher: row.id}, props: {amount: row.amount}}, {edge: voucher_of, from: {Voucher: row.id}, to: {Wallet: row.wallet}}]}`,
		"sources.yaml": `
bank:
  http: ` + b.url + `
  timeout: 30s
  read:
    Wallet:          {get: "/wallets/{id}", map: wallets, absent_on: 404}
    Wallet.vouchers: {get: "/wallets/{id}/vouchers", map: vouchers}
`,
	}
}

// ReadingLive returns a tenant on the host's clock that has a pack, and reads the sources in its sources.yaml.
func ReadingLive(t testing.TB, files map[string]string, env map[string]string) *Tenant {
	t.Helper()
	sources, err := live.ParseFile(input.File{Name: "sources.yaml", Text: files["sources.yaml"]}, func(name string) (string, bool) {
		return env[name], env[name] != ""
	})
	if err != nil {
		t.Fatal(err)
	}
	ahead := new(atomic.Int64)
	tt := OpenWith(t, NewStore(t), "2026-03-01", func(o *tenant.Options) {
		o.Sources = sources
		o.Clock = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	})
	tt.ahead = ahead
	pack := maps.Clone(files)
	delete(pack, "sources.yaml")
	if _, err = tt.TryPack(pack); err == nil {
		_, err = tt.StartSources(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return tt
}

// Skip moves the clock of a tenant from [ReadingLive] forward.
func (tt *Tenant) Skip(d time.Duration) { tt.ahead.Add(int64(d)) }
