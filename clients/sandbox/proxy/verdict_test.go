package proxy_test

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestEachHostAndPortIsOneDecisionForAWhile(t *testing.T) {
	f := newFixture(t).start()
	f.host(publicAddress, sayHost)
	var together sync.WaitGroup
	for range 8 {
		together.Go(func() { f.has(f.get("https://example.com/a"), "200 OK", "example.com/a") })
	}
	together.Wait()
	f.has(f.get("http://EXAMPLE.com./a%2Fb?x=1;y"), "200 OK", " example.com/a%2Fb?x=1;y")
	if got := f.log(); len(got) != 2 {
		t.Errorf("want a decision for each port: %v", got)
	}
	f.has(f.lastLogged(), "ALLOW", `"example.com"`, "80")

	f.tenant.Pack(schema, strings.NewReplacer("version: 1", "version: 2\nvalid_from: always", "unlisted.test", "example.com").Replace(policy))
	f.elapsed.Add(int64(time.Minute))
	f.has(f.get("https://example.com/a"), "not listed")
	f.has(f.get("http://example.com/a"), "403", "not listed")
}

func TestARefusalSaysWhyAndIsLoggedBeforeAnyLookup(t *testing.T) {
	f := newFixture(t).start()
	for range 2 {
		f.has(f.get("https://data.unlisted.test"), "No connection to data.unlisted.test:443", "That host is not listed")
	}
	answer := f.send("POST http://unlisted.test/ HTTP/1.1\r\nHost: unlisted.test\r\nContent-Length: 2\r\n\r\nhi")
	f.has(answer.line(), "HTTP/1.1 403 No connection", "not listed")
	f.has(answer.rest(), "\r\n\r\nNo connection", "!\nX-Injected", "!\x1b")
	resolved, dialed, stderr := f.seen()
	if len(resolved)+len(dialed) > 0 || len(f.log()) != 3 || strings.Count(stderr, "\n") != 2 || strings.ContainsAny(stderr, "\x1b\r") {
		t.Errorf("resolved %v, dialed %v, logged %v, and said %q", resolved, dialed, f.log(), stderr)
	}
}

func TestTheTryAfterAnApprovalPasses(t *testing.T) {
	f := newFixture(t).start()
	f.host(publicAddress, sayHost)
	f.has(f.get("https://ask.example.com"), "needs a person's approval", "try again")
	cases := must(f.tenant.ListReviews(t.Context(), tenant.Admin(), &v1.ListReviewsRequest{})).GetReviews()
	f.has(f.get("https://ask.example.com"), cases[0].GetReviewId())
	must(f.tenant.AnswerReview(t.Context(), tenant.Admin(), &v1.AnswerReviewRequest{ReviewId: cases[0].GetReviewId(), Approve: true}))
	f.has(f.get("https://ask.example.com"), "200 OK")
	f.elapsed.Add(int64(14 * time.Minute))
	f.has(f.get("https://ask.example.com"), "200 OK")
	f.elapsed.Add(int64(time.Minute))
	f.has(f.get("https://ask.example.com"), "needs a person's approval")
}

func TestNoUsableVerdictIsARefusal(t *testing.T) {
	f := newFixture(t).start()
	f.has(f.get("http://slow.test"), "403", `obligation "throttle"`)
	f.has(f.lastLogged(), "DENY", "throttle")
	must(f.tenant.RevokeGrant(t.Context(), tenant.Admin(), &v1.RevokeGrantRequest{Name: "coder"}))
	f.has(f.get("http://example.com"), "503", "refused the token")

	f.config.Client = must(precept.New(precept.Config{Server: f.config.Server, Token: "any", Timeout: 50 * time.Millisecond}))
	defer func() { _ = f.config.Client.Close() }()
	f.stopPrecept()
	f.has(f.start().get("http://example.com"), "503", "could not decide")
	if resolved, dialed, _ := f.seen(); len(resolved)+len(dialed) > 0 {
		t.Errorf("resolved %v, and dialed %v", resolved, dialed)
	}
}

func TestAddressesThatAreNotPublicNeedTheirOwnVerdict(t *testing.T) {
	f := newFixture(t).start()
	for i, addr := range strings.Fields(ownAddress + ` 127.0.0.2 0.0.0.0 0.1.2.3 10.0.0.8 172.31.0.1 192.168.1.1 169.254.169.254 100.100.100.200
		168.63.129.16 192.0.0.192 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fec0::1 fd00:ec2::254 ff02::1 ::ffff:10.0.0.8 ::a00:8
		::ffff:0:a00:8 64:ff9b::a9fe:a9fe 64:ff9b::5db8:d863 64:ff9b:1::1 2002:a00:8::1 2001::1`) {
		name := fmt.Sprintf("name%d.test", i)
		f.setName(name, publicAddress, addr)
		for _, host := range []string{name, addr} {
			_, status := f.connect(net.JoinHostPort(host, "443"))
			f.has(status, "403", "private address "+strings.Replace(addr, "::ffff:10", "10", 1))
			f.has(f.lastLogged(), "DENY", "private_address")
		}
	}
	for _, to := range strings.Fields(`2130706433:80 0x7f.1:80 0177.0.0.1:80 127.1:80 10.0.0.0x8:80 127.0.0.1.:80 [fe80::1%25lo]:80 a..b:80
		éxample.com:80 user@example.com:80 example.com example.com:0 example.com:65536 :80`) {
		before := len(f.log())
		_, status := f.connect(to)
		f.has(status, "403")
		if len(f.log()) != before+1 {
			t.Errorf("%s is not in the log", to)
		}
	}
	if _, dialed, _ := f.seen(); len(dialed) > 0 {
		t.Errorf("dialed %v", dialed)
	}
}

func TestOnlyTheJudgedAddressIsDialed(t *testing.T) {
	f := newFixture(t).start()
	f.host("10.0.0.7", sayHost)
	f.host("[64:ff9b::5db8:d822]", sayHost)
	f.setName("mirror.test", publicAddress, "10.0.0.8", "10.0.0.7")
	f.has(f.get("http://mirror.test"), "200 OK")
	f.setName("mirror.test", "10.0.0.8")
	f.has(f.get("http://mirror.test"), "200 OK")
	f.elapsed.Add(int64(time.Minute))
	f.has(f.get("http://mirror.test"), "403")
	if _, dialed, _ := f.seen(); !slices.Equal(slices.Compact(dialed), []string{"10.0.0.7:80"}) {
		t.Errorf("dialed %v", dialed)
	}
	f.setName("two.test", publicAddress, "64:ff9b::5db8:d822") // the first is down
	f.has(f.get("http://two.test"), "200 OK")
	f.has(f.get("http://down.test"), "502", "nothing listens there")
}

func TestPreceptItselfIsRefusedWhateverThePackSays(t *testing.T) {
	f := newFixture(t).start()
	_, port, _ := net.SplitHostPort(f.config.Server)
	f.setName("alias.test", "127.0.0.1")
	for _, host := range []string{"127.0.0.1", "localhost", "alias.test", "0.0.0.0", "::1", "::ffff:127.0.0.1", "127.0.0.2", ownAddress} {
		_, status := f.connect(net.JoinHostPort(host, port))
		f.has(status, "403", "Precept's own server")
		f.has(f.lastLogged(), "DENY", "own server")
	}
	if _, dialed, _ := f.seen(); len(dialed) > 0 {
		t.Errorf("dialed %v", dialed)
	}
}

const (
	hostsSchema = `
sources: {operator: {feeds: ["*"], fresh_for: ever}}
nodes: {Host: {ports: list<int>}}` + schema
	knownHostRule = `  - {id: known, require: "lookup('Host', args.host).hasValue() && args.port in lookup('Host', args.host).value().ports", because: It is gone.}
`
)

var laterPolicy = strings.Replace(policy, "version: 1", "version: 2\nvalid_from: always", 1) + knownHostRule

func (f *fixture) list(host, ports string) {
	f.tenant.Facts(`{"covers":["*"],"valid_from":"always","source":"operator"}
{"node":"Host/` + host + `","props":{"ports":[` + ports + `]},"valid_from":"always","source":"operator"}`)
}

// approve has a person approve the case that a connection opens, and returns the tunnel that follows.
func (f *fixture) approve(to string) wire {
	f.connect(to)
	open := must(f.tenant.ListReviews(f.t.Context(), tenant.Admin(), &v1.ListReviewsRequest{})).GetReviews()[0]
	must(f.tenant.AnswerReview(f.t.Context(), tenant.Admin(), &v1.AnswerReviewRequest{ReviewId: open.GetReviewId(), Approve: true}))
	w, _ := f.connect(to)
	f.has(w.line(), "hello")
	return w
}

// The proxy's clock stands still here, so no ALLOW runs out.
func TestWhatIsTakenBackIsCutAndRefused(t *testing.T) {
	tenanttest.Slow(t)
	for name, takeBack := range map[string]func(f *fixture){
		"a stop": func(f *fixture) {
			must(f.tenant.SetSwitch(f.t.Context(), tenant.Admin(), &v1.SetSwitchRequest{Switch: &v1.Switch{Kind: "action", Target: "net.connect", Stop: true}}))
		},
		"a fact": func(f *fixture) { f.list("example.com", "1") },
		"a removal": func(f *fixture) {
			f.tenant.Facts(`{"node":"Host/example.com","retract":true,"valid_from":"always","source":"operator"}`)
		},
		"a new policy": func(f *fixture) {
			f.tenant.Pack(hostsSchema, strings.NewReplacer("version: 2", "version: 3", "unlisted.test", "example.com").Replace(laterPolicy))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).start()
			f.tenant.Pack(hostsSchema, laterPolicy)
			f.list("example.com", "22,443")
			f.echo("22")
			f.host(publicAddress, neverFinish)
			tunnel, _ := f.connect("example.com:22")
			f.has(tunnel.line(), "hello")
			stream := f.open(t.Context(), "https://example.com", nil)
			takeBack(f)
			f.isCut(tunnel)
			if _, err := io.ReadAll(stream.Body); err == nil {
				t.Error("a response that was cut looks whole")
			}
			_, status := f.connect("example.com:22")
			f.has(status, "403")
		})
	}
}

func TestAnApprovalLastsUntilItIsTakenBack(t *testing.T) {
	tenanttest.Slow(t)
	f := newFixture(t).start()
	f.tenant.Pack(hostsSchema, laterPolicy)
	f.list("ask.example.com", "22")
	f.list("example.com", "22")
	f.echo("22")
	approved := f.approve("ask.example.com:22")
	allow := must(f.tenant.ListDecisions(t.Context(), tenant.Admin(), &v1.ListDecisionsRequest{})).GetDecisions()[0]

	other, _ := f.connect("example.com:22")
	f.has(other.line(), "hello")
	f.list("example.com", "1")
	f.isCut(other) // so the proxy has seen that change
	must(io.WriteString(approved, "still here\n"))
	f.has(approved.line(), "still here")
	if log := strings.Join(f.log(), "\n"); strings.Count(log, "ask.example.com") != 2 {
		t.Errorf("want one REVIEW and one ALLOW for the host that has not changed:\n%s", log)
	}

	undo := &v1.ReportOutcomeRequest{DecisionId: allow.GetDecisionId(), Status: v1.OutcomeStatus_OUTCOME_STATUS_FAILED}
	must(f.tenant.ReportOutcome(t.Context(), tenant.Admin(), undo))
	f.isCut(approved)
	_, status := f.connect("ask.example.com:22")
	f.has(status, "403", "approval")
}
