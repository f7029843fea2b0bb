package faults

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
	"github.com/precept-graph/precept/internal/test/slacktest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// An eventServer is the real binary, on a data folder that outlives it.
type eventServer struct {
	t       *testing.T
	cmd     *exec.Cmd
	address string
}

const eventAdmin = "only-this-test-uses-x7Kq92mZ"

func reviewPack(t *testing.T) string {
	return rig.Folder(t, map[string]string{
		"schema.yaml":     "actions:\n  pay: {effect: irreversible, args: {amount: money}}\n",
		"policies/p.yaml": `{policy: pay, version: 1, permits: [pay], rules: [{id: large, require: "false", else: review, approvers: finance}]}`,
	})
}

func startEventServer(t *testing.T, env []string, args ...string) *eventServer {
	s := &eventServer{t: t, cmd: exec.Command(rig.Binary(t), append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)}
	s.cmd.Env = append(append(os.Environ(), env...), "PRECEPT_ADMIN_TOKEN="+eventAdmin)
	var err error
	s.address, err = rig.Listening(s.cmd)
	rig.Check(t, err)
	t.Cleanup(s.kill)
	return s
}

// kill is kill -9. It fails only for a server that is dead already.
func (s *eventServer) kill() { _, _ = s.cmd.Process.Kill(), s.cmd.Wait() }

func (s *eventServer) run(args ...string) string {
	s.t.Helper()
	cmd := exec.Command(s.cmd.Path, args...)
	cmd.Env = append(os.Environ(), "PRECEPT_SERVER="+s.address, "PRECEPT_TOKEN="+eventAdmin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (s *eventServer) call(method, path string, header http.Header, body []byte) (status int, answer string) {
	s.t.Helper()
	req, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.address+path, bytes.NewReader(body))
	rig.Check(s.t, err)
	req.Header = header
	res, err := http.DefaultClient.Do(req)
	rig.Check(s.t, err)
	text, err := io.ReadAll(res.Body)
	rig.Check(s.t, errors.Join(err, res.Body.Close()))
	return res.StatusCode, string(text)
}

func asEventAdmin() http.Header {
	return http.Header{"Authorization": {"Bearer " + eventAdmin}}
}

func (s *eventServer) openCase(euros int) string {
	body := fmt.Appendf(nil, `{"action":"pay","args_json":"{\"amount\":\"%d.00 EUR\"}"}`, euros)
	_, answer := s.call(http.MethodPost, preceptv1.DecisionService_ValidateAction_FullMethodName, asEventAdmin(), body)
	var res struct {
		ID string `json:"review_id"`
	}
	if json.Unmarshal([]byte(answer), &res) != nil || res.ID == "" {
		s.t.Fatal(answer)
	}
	return res.ID
}

func TestEveryEventArrivesAfterTheServerIsKilled(t *testing.T) {
	tenanttest.Slow(t)
	var isUp atomic.Bool
	arrived := make(chan string, 1000)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var ev struct {
			ID string `json:"review_id"`
		}
		if !isUp.Load() || json.UnmarshalRead(r.Body, &ev) != nil {
			panic(http.ErrAbortHandler)
		}
		arrived <- ev.ID
	}))
	t.Cleanup(receiver.Close)
	data := t.TempDir()
	s := startEventServer(t, nil, "--data", data, "--pack", reviewPack(t))
	s.run("webhook", "ops", "--url", receiver.URL)
	var ids []string
	for i := range 100 {
		ids = append(ids, s.openCase(i+1))
	}
	rig.Eventually(t, "the failure shows", func() bool { return strings.Contains(s.run("access"), "s, failing") })
	if _, metrics := s.call(http.MethodGet, "/metrics", asEventAdmin(), nil); !strings.Contains(metrics, `precept_webhook_failing{tenant="default",webhook="ops"} 1`) {
		t.Errorf("the metrics are:\n%s", metrics)
	}
	s.kill()

	isUp.Store(true)
	s = startEventServer(t, nil, "--data", data)
	var got []string
	rig.Eventually(t, "all have arrived", func() bool {
		for len(arrived) > 0 {
			got = slices.Compact(append(got, <-arrived)) // one that was on its way at the kill comes twice
		}
		return len(got) >= len(ids)
	})
	if !slices.Equal(got, ids) {
		t.Errorf("got the events of %v, want those of %v", got, ids)
	}
	s.run("verify")
}

func TestOnlyATenantsOwnSlackAppAnswersForIt(t *testing.T) {
	tenanttest.Slow(t)
	const otherSecret = "the signing secret of another app"
	slack := slacktest.Start(t, "CFINANCE")
	env := []string{
		"PRECEPT_SLACK_API_URL=" + slack.URL, "PRECEPT_SLACK_BOT_TOKEN=" + slacktest.Token, "PRECEPT_SLACK_SIGNING_SECRET=" + slacktest.Secret,
		"PRECEPT_SLACK_BOT_TOKEN_US=xoxb-another", "PRECEPT_SLACK_SIGNING_SECRET_US=" + otherSecret,
	}
	args := []string{"--data", t.TempDir(), "--public-url", "https://precept.example.com/", "--tenant", "eu", "--pack", reviewPack(t), "--tenant", "us", "--tenant", "bare"}
	s := startEventServer(t, env, args...)
	s.run("webhook", "finance", "--slack-channel", "CFINANCE", "--group", "finance")
	s.run("grant", "ann", "--role", "reviewer", "--group", "finance")
	s.run("grant", "ann-slack", "--role", "reviewer", "--slack-user", "UANN", "--same-as", "ann")
	id := s.openCase(60)
	shows := func(text string) func() bool {
		return func() bool {
			all := slack.Messages("CFINANCE", "")
			return len(all) == 1 && strings.Contains(all[0].Text(), text)
		}
	}
	rig.Eventually(t, "the case is posted", shows("https://precept.example.com/console/decisions/"+id))
	click := slack.Click(slack.Messages("CFINANCE", "")[0], "UANN", "Approve")
	large, now := make([]byte, 257<<10), time.Now()
	for name, c := range map[string]struct {
		tenant string
		header http.Header
		body   []byte
		want   int
	}{
		"no signature":        {"eu", http.Header{}, click, http.StatusUnauthorized},
		"an old one":          {"eu", slacktest.Sign(slacktest.Secret, click, now.Add(-6*time.Minute)), click, http.StatusUnauthorized},
		"another body's":      {"eu", slacktest.Sign(slacktest.Secret, nil, now), click, http.StatusUnauthorized},
		"another tenant's":    {"eu", slacktest.Sign(otherSecret, click, now), click, http.StatusUnauthorized},
		"a tenant with none":  {"bare", slacktest.Sign("", click, now), click, http.StatusUnauthorized},
		"no such tenant":      {"uk", slacktest.Sign(slacktest.Secret, click, now), click, http.StatusNotFound},
		"too large":           {"eu", slacktest.Sign(slacktest.Secret, large, now), large, http.StatusRequestEntityTooLarge},
		"no interaction":      {"eu", slacktest.Sign(slacktest.Secret, nil, now), nil, http.StatusBadRequest},
		"at the other tenant": {"us", slacktest.Sign(otherSecret, click, now), click, http.StatusOK},
	} {
		if status, answer := s.call(http.MethodPost, "/slack/"+c.tenant, c.header, c.body); status != c.want {
			t.Errorf("%s: got %d %s, want %d", name, status, answer, c.want)
		}
	}
	if open := s.run("review", "list"); !strings.Contains(open, id) {
		t.Fatalf("the case is no longer open:\n%s", open)
	}
	if status, answer := s.call(http.MethodPost, "/slack/eu", slacktest.Sign(slacktest.Secret, click, now), click); status != http.StatusOK {
		t.Fatal(status, answer)
	}
	rig.Eventually(t, "the message has the result", shows("Approved.\nann approved."))
}
