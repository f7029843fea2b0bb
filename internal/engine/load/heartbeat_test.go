package load_test

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/evidence"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// heartbeatSchema takes the types that a hold may be on. A covers line from before those changed does not cover the list.
const heartbeatSchema = `
sources:
  bank: {feeds: [Account, Card, Hold, holds], fresh_for: 25s, lag: 10s}
  quiet: {feeds: [Region]}
  filler: {feeds: [Filler]}
nodes: {Account: {balance: int, frozen_on: {type: date, optional: true}}, Card: {}, Hold: {}, Region: {open: bool}, Filler: {}}
edges: {holds: {from: Hold, to: [%s], inverse: holds_on}}
actions:
  pay: {effect: irreversible, args: {account: Account, amount: int}, changes: [{node: args.account, subtract: {balance: args.amount}}]}
  look: {effect: read, args: {account: Account, at: timestamp, region: Region}}
`

const heartbeatPolicy = `
{policy: pay, version: 1, valid_from: always, permits: [pay], rules: [{id: funds, require: args.amount <= args.account.balance}]}
---
policy: look
version: 1
valid_from: always
permits: [look]
rules:
  - {id: frozen, require: '!has(args.account.frozen_on)'}
  - {id: held, require: size(args.account.holds_on) == 0}
  - {id: then, require: size(args.account.at(args.at).holds_on) == 0 && args.account.at(args.at).balance > 0}
  - {id: region, require: args.region.open}
`

// An interruptedStore counts what is read through links, and can run something in the middle of a decision.
type interruptedStore struct {
	store.Store
	beforeScan atomic.Pointer[func()]
	linked     atomic.Int64
}

func (s *interruptedStore) Scan(ctx context.Context, ranges ...store.Range) iter.Seq2[store.Record, error] {
	if strings.HasPrefix(ranges[0].From, record.FactPrefix) {
		if run := s.beforeScan.Swap(nil); run != nil {
			(*run)()
		}
	}
	return s.Store.Scan(ctx, ranges...)
}

func (s *interruptedStore) Linked(ctx context.Context, typ, to string, r store.Range) iter.Seq2[store.Record, error] {
	return func(yield func(store.Record, error) bool) {
		for rec, err := range s.Store.Linked(ctx, typ, to, r) {
			s.linked.Add(1)
			if !yield(rec, err) {
				return
			}
		}
	}
}

// A bank is a tenant with one account. If it is plain, each load has a covers line that repeats none, and so is no heartbeat.
type bank struct {
	*Tenant
	t       *testing.T
	store   *interruptedStore
	isPlain bool
	loads   int
	asked   []string
}

func second(n int) string {
	return time.Date(2026, 6, 1, 10, 0, n, 0, time.UTC).Format(time.RFC3339)
}

func newBank(t *testing.T, isPlain bool) *bank {
	b := &bank{t: t, store: &interruptedStore{Store: NewStore(t)}, isPlain: isPlain}
	b.restart(0)
	b.Pack(fmt.Sprintf(heartbeatSchema, "Account"), heartbeatPolicy)
	b.load(`{"node":"Account/1","props":{"balance":100},"valid_from":"always","source":"bank"}`,
		`{"node":"Region/eu","props":{"open":true},"valid_from":"always","source":"quiet"}`)
	return b
}

func (b *bank) restart(at int) { b.Tenant = Open(b.t, b.store, second(at)) }

// load gives each load a name of its own, by which a citation is compared.
func (b *bank) load(lines ...string) uint64 {
	b.t.Helper()
	b.loads++
	if b.isPlain {
		lines = append(slices.Clip(lines), fmt.Sprintf(`{"covers":"Filler","source":"filler","valid_from":%q,"as_of":%q}`, second(-b.loads), second(0)))
	}
	res, err := b.LoadFacts(b.t.Context(), tenant.Admin(), &preceptv1.LoadFactsRequest{
		File: &preceptv1.File{Name: fmt.Sprint("load ", b.loads), Text: strings.Join(lines, "\n")}, ConfirmSnapshot: true,
	})
	if err != nil {
		b.t.Fatal(err)
	}
	return res.GetLoad().GetRevision()
}

func look(at int) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: "look", ArgsJson: fmt.Sprintf(`{"account":"1","region":"eu","at":%q}`, second(at))}
}

var hashInID = regexp.MustCompile(`-[0-9a-f]{8}\b`)

// ask returns a decision as it is stored, and as text that has its verdict, its reads and the facts that they cite.
func (b *bank) ask(req *preceptv1.ValidateActionRequest) (*storedv1.Decision, string) {
	b.t.Helper()
	id := b.Ask(req).GetDecisionId()
	b.asked = append(b.asked, id)
	revision, _ := record.RevisionOf(id)
	recs, _ := b.store.Get(b.t.Context(), []string{record.EntryKey(revision)})
	e, _, err := record.DecodeEntry(recs[0])
	if err != nil {
		b.t.Fatal(err)
	}
	d := e.GetDecision()
	text := hashInID.ReplaceAllString(fmt.Sprintln(d.GetVerdict(), d.GetNodes(), d.GetReads()), "")
	for _, load := range d.GetLoads() {
		var commit storedv1.Commit
		recs, _ := b.store.Get(b.t.Context(), []string{record.CommitKey(load)})
		_ = record.Decode(recs[0], &commit)
		text += commit.GetFile() + "; "
	}
	return d, text
}

// overtaken makes a decision during which something happens.
func (b *bank) overtaken(req *preceptv1.ValidateActionRequest, by func()) (*storedv1.Decision, string) {
	b.store.beforeScan.Store(&by)
	return b.ask(req)
}

// uncache has the next decision fetch the account.
const uncache = `{"node":"Account/1","valid_from":"always","source":"bank","as_of":"2020-01-01","ref":"%d"}`

// checkRecord checks all that reads old decisions, and returns how many a look-back flips.
func (b *bank) checkRecord() uint64 {
	b.t.Helper()
	ctx, admin := b.t.Context(), tenant.Admin()
	for _, id := range b.asked {
		b.Replays(id)
		res, err := b.ExportDecision(ctx, admin, &preceptv1.ExportDecisionRequest{DecisionId: id})
		if err != nil {
			b.t.Fatal(err)
		}
		bundle, err := evidence.Open("bundle", bytes.NewReader(res.GetBundle()), nil)
		if err != nil {
			b.t.Fatal(err)
		} else if replay, err := bundle.Replay(ctx); err != nil || !replay.GetSame() {
			b.t.Errorf("the bundle of %s: %v, %v", id, replay.GetDifferences(), err)
		}
	}
	if res, err := b.VerifyLog(ctx, admin, &preceptv1.VerifyLogRequest{}); err != nil || len(res.GetFaults()) > 0 {
		b.t.Errorf("verify: %v, %v", res.GetFaults(), err)
	}
	same := &preceptv1.File{Name: "policies/p.yaml", Text: strings.ReplaceAll(heartbeatPolicy, "version: 1", "version: 2")}
	if res, err := b.Backtest(ctx, admin, &preceptv1.BacktestRequest{Files: []*preceptv1.File{same}}); err != nil || res.GetReport().GetFlipped() > 0 {
		b.t.Errorf("a backtest of the same rules: %v, %v", res.GetReport(), err)
	}
	res, err := b.LookBack(ctx, admin, &preceptv1.LookBackRequest{})
	if err != nil {
		b.t.Fatal(err)
	}
	return res.GetReport().GetFlipped()
}

func TestHeartbeatsMeanWhatPlainCoversLinesDo(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		t.Run("", func(t *testing.T) {
			ours, plain, now, lines := newBank(t, false), newBank(t, true), 0, 0
			both := func(do func(*bank)) { do(ours); do(plain) }
			past := func() int { return now - rapid.IntRange(0, 60).Draw(rt, "ago") }
			line := func(keys string, asOf int) string {
				lines++
				return fmt.Sprintf(`{%s,"source":"bank","as_of":%q,"ref":"%d"}`, keys, second(asOf), lines)
			}
			shapes := []string{`"covers":"*"`, `"covers":"*","valid_from":"always"`, `"covers":["holds","Account.frozen_on"]`,
				fmt.Sprintf(`"covers":"*","valid_from":%q,"valid_to":%q`, second(-20), second(90))}
			usual := rapid.SliceOfNDistinct(rapid.SampledFrom(shapes), 1, 2, rapid.ID).Draw(rt, "usual")
			isDated := rapid.IntRange(0, 3).Draw(rt, "dated") > 0
			heartbeat := func() (load []string) {
				for _, shape := range usual {
					if isDated {
						load = append(load, line(shape, now))
					} else {
						load = append(load, "{"+shape+`,"source":"bank"}`)
					}
				}
				return load
			}
			compare := func(got, want string) {
				if got != want {
					t.Errorf("at second %d, with heartbeats:\n%s\nand with plain lines:\n%s", now, got, want)
				}
			}
			for range 40 {
				now += rapid.SampledFrom([]int{0, 1, 1, 5, 12, 30}).Draw(rt, "wait")
				both(func(b *bank) { b.SetClock(second(now)) })
				var load []string
				switch step := rapid.IntRange(0, 19).Draw(rt, "step"); step {
				case 0: // it may be late, or repeat another
					load = []string{line(rapid.SampledFrom(shapes).Draw(rt, "shape"), past())}
				case 1, 2:
					what := rapid.SampledFrom([]string{`"covers":"*"`, `"covers":"holds"`, `"covers":"*","of":"Account/1"`}).Draw(rt, "what")
					period := rapid.SampledFrom([]string{"", `,"valid_from":"always"`, fmt.Sprintf(`,"valid_from":%q`, second(past())), fmt.Sprintf(`,"valid_from":%q`, second(now+50))}).Draw(rt, "period")
					load = []string{line(what+period+fmt.Sprint(`,"retract":`, rapid.IntRange(0, 3).Draw(rt, "retract") > 0), now+rapid.IntRange(-5, 15).Draw(rt, "skew"))}
				case 3:
					load = append(heartbeat(), line(fmt.Sprintf(`"node":"Account/1","props":{"balance":%d},"valid_from":%q`, rapid.IntRange(0, 100).Draw(rt, "balance"), second(past()+10)), now))
				case 4:
					load = []string{line(`"covers":"holds","snapshot":true`, now)}
				case 5:
					both(func(b *bank) { b.Pack(fmt.Sprintf(heartbeatSchema, "Account, Card"), heartbeatPolicy) })
				case 6:
					ours.restart(now)
				case 7, 8:
					pay := &preceptv1.ValidateActionRequest{Action: "pay", ArgsJson: `{"account":"1","amount":30}`}
					d, got := ours.ask(pay)
					_, want := plain.ask(pay)
					compare(got, want)
					if d.GetVerdict() == storedv1.Verdict_VERDICT_ALLOW && step == 7 {
						both(func(b *bank) { b.Settle(b.asked[len(b.asked)-1], "SUCCEEDED") })
					}
				case 9, 10, 11:
					req := look(past())
					_, got := ours.ask(req)
					_, want := plain.ask(req)
					compare(got, want)
				case 12, 13: // a decision that a heartbeat overtakes is the one from before it; any other load makes it the one from after
					both(func(b *bank) { b.load(fmt.Sprintf(uncache, b.loads)) })
					req, beat, revision := look(past()), heartbeat(), uint64(0)
					d, got := ours.overtaken(req, func() { revision = ours.load(beat...) })
					if d.GetHeartbeatsSeen() >= revision {
						plain.load(beat...)
					} else {
						load = beat
					}
					_, want := plain.ask(req)
					compare(got, want)
					if load != nil {
						plain.load(load...)
					}
					continue
				default:
					load = heartbeat()
				}
				if load != nil {
					both(func(b *bank) { b.load(load...) })
				}
			}
			ours.restart(now)
			plain.asked = nil
			if got, want := ours.checkRecord(), plain.checkRecord(); got != want {
				t.Errorf("a look-back flips %d decisions, and with plain lines %d", got, want)
			}
		})
	})
}

func beat(at int) string {
	return fmt.Sprintf(`{"covers":"*","source":"bank","valid_from":"always","as_of":%q}`+"\n"+`{"covers":"*","source":"quiet","as_of":%[1]q}`, second(at))
}

func TestAHeartbeatMakesNoDecisionBeMadeAgain(t *testing.T) {
	b := newBank(t, false)
	b.load(beat(0))
	const days = 24 * 60 * 60
	for _, c := range []struct {
		name string
		at   int
		want storedv1.Verdict
	}{
		{"the first repeat", 1, storedv1.Verdict_VERDICT_ALLOW},
		{"a later one", 2, storedv1.Verdict_VERDICT_ALLOW},
		{"one that also dates a source that had fallen silent", 40 * days, storedv1.Verdict_VERDICT_REVIEW},
	} {
		b.SetClock(second(c.at))
		b.load(fmt.Sprintf(uncache, c.at))
		var revision uint64
		if d, _ := b.overtaken(look(0), func() { revision = b.load(beat(c.at)) }); d.GetHeartbeatsSeen() >= revision || d.GetVerdict() != c.want {
			t.Errorf("%s, at revision %d: %s, on the heartbeats up to %d", c.name, revision, d.GetVerdict(), d.GetHeartbeatsSeen())
		}
	}
	b.Expect(look(0), Allow)
	b.load(fmt.Sprintf(`{"covers":"*","source":"bank","valid_from":"always","as_of":%q,"retract":true}`, second(40*days+1)))
	b.load(beat(40*days + 2))
	b.restart(40*days + 3)
	if flipped := b.checkRecord(); flipped > 0 {
		t.Errorf("a look-back flips %d decisions, as if it saw the retraction and not the heartbeat after it", flipped)
	}
	overview, err := b.GetOverview(t.Context(), tenant.Admin(), &preceptv1.GetOverviewRequest{})
	if want := fmt.Sprint(Time(t, second(40*days+2)).GetSeconds()); err != nil || !strings.Contains(overview.String(), want) {
		t.Errorf("the overview lacks the last heartbeat: %v, %v", overview, err)
	}
}

func TestAReplicaThatIsBehindMissesNoHeartbeatThatMatters(t *testing.T) {
	b := newBank(t, false)
	b.load(beat(0))
	b.load(beat(1))
	behind := &bank{t: t, store: b.store}
	behind.restart(1)
	for _, c := range []struct {
		at          int
		isMadeAgain bool
	}{{2, false}, {100, true}} {
		b.SetClock(second(c.at))
		behind.SetClock(second(c.at))
		revision := b.load(beat(c.at))
		if d, _ := behind.ask(look(0)); d.GetVerdict() != storedv1.Verdict_VERDICT_ALLOW || d.GetHeartbeatsSeen() >= revision != c.isMadeAgain {
			t.Errorf("after the heartbeat at revision %d: %s, on those up to %d", revision, d.GetVerdict(), d.GetHeartbeatsSeen())
		}
	}
}

func TestAStartReadsOnlyTheEndsOfARun(t *testing.T) {
	b, at := newBank(t, false), 0
	readAtStart := func(heartbeats int) int64 {
		for range heartbeats {
			at++
			b.SetClock(second(at))
			b.load(beat(at), fmt.Sprintf(`{"node":"Card/%d","source":"bank"}`, at))
		}
		before := b.store.linked.Load()
		b.restart(at)
		return b.store.linked.Load() - before
	}
	if few, many := readAtStart(5), readAtStart(100); many != few {
		t.Errorf("a start read %d entries after 5 heartbeats, and %d after 105", few, many)
	}
	b.Expect(look(at), Allow)
}
