package mcp_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/precept-graph/precept/internal/test/rig"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestOnlyWhatWasAllowedIsForwarded(t *testing.T) {
	eachWay(t, nil, func(t *testing.T, a *rig.Agent, s *shop, h *host) {
		const exact = `{"serial":9007199254740993.10,"note":"<\u00e9>é","amount":10}`
		h.lists("fail pay say")
		allowed := h.gets("pay", exact, exact)
		h.fails("pay", `{"amount":101}`, "Precept denied pay: That is too much. Pay less.")
		h.fails("pay", `{"amount":101,"amount":1}`, "Precept denied pay")
		h.fails("pay", `{"amount":1,"Amount":101}`, "Precept denied pay")
		h.fails("pay", `[]`, "Precept denied pay")
		h.fails("undeclared", `{}`, "Precept denied undeclared")
		h.fails("any", `{}`, "Precept denied any")
		h.fails("later", `null`, "later did not run: no server behind the gateway has such a tool")
		s.got(t, "pay "+exact)
		a.Expect("ALLOW SUCCEEDED, DENY, DENY, DENY, DENY, DENY, DENY, ALLOW FAILED")
		all := a.Decisions()
		if all[0].GetArgsJson() != exact || allowed.Meta["precept/decision_id"] != all[0].GetDecisionId() || !strings.HasPrefix(all[0].GetOutcomes()[0].GetResultDigest(), "sha256:") ||
			all[5].GetReasons()[0].GetCode() != preceptv1.ReasonCode_REASON_CODE_UNKNOWN_ACTION {
			t.Errorf("the log has %v and %v", all[0], all[5])
		}
	})
}

func TestTheSameCallUsesItsApprovalOnce(t *testing.T) {
	eachWay(t, nil, func(t *testing.T, a *rig.Agent, s *shop, h *host) {
		const call = `{"amount":60,"note":"a"}`
		res := h.fails("pay", call, "pay needs a person's approval")
		id := a.Review()
		if res.Meta["precept/review_id"] != id || res.Meta["precept/verdict"] != "REVIEW" {
			t.Errorf("got %v", res.Meta)
		}
		h.fails("pay", call, id)
		a.Answer(id, true)
		h.fails("pay", `{"amount":60,"note":"b"}`, "approval")
		a.Stop(true)
		h.fails("pay", call, "Precept denied pay")
		a.Stop(false)
		s.got(t)
		h.gets("pay", `{"note":"\u0061","amount":60}`, "pay")
		h.fails("pay", call, "approval")
		a.Answer(a.Review(), false)
		h.fails("pay", call, "A reviewer rejected")
		s.got(t, `pay {"note":"\u0061","amount":60}`)
	})
}

func TestAnotherGatewayTakesTheReviewFromTheCall(t *testing.T) {
	t.Parallel()
	a, args := server.Agent(t, "*"), []string{"--", os.Args[0], asShop}
	meta := overStdio(t, a, args...).fails("pay", `{"amount":60}`, "approval").Meta
	a.Answer(a.Review(), true)
	res, err := overStdio(t, a, args...).CallTool(t.Context(), &mcp.CallToolParams{Name: "pay", Arguments: map[string]int{"amount": 60}, Meta: mcp.Meta{"precept/review_id": meta["precept/review_id"]}})
	rig.Check(t, err)
	if firstText(res) != `pay {"amount":60}` {
		t.Errorf("got %s", firstText(res))
	}
}

func TestAWaitingCallRunsOnApproval(t *testing.T) {
	eachWay(t, []string{"--wait", "1m"}, func(t *testing.T, a *rig.Agent, s *shop, h *host) {
		done := make(chan *mcp.CallToolResult)
		go func() {
			res, _ := h.try("pay", `{"amount":60}`)
			done <- res
		}()
		id := a.Review()
		s.got(t)
		a.Answer(id, true)
		if (<-done).IsError {
			t.Error("the approved call failed")
		}
		s.got(t, `pay {"amount":60}`)
		a.Expect("REVIEW, ALLOW SUCCEEDED")
	})
}

func TestACallThatIsGivenUpStopsWaiting(t *testing.T) {
	t.Parallel()
	a, s := server.Agent(t, "*"), newShop()
	waiting, over := make(chan bool, 9), make(chan bool, 9)
	a.Server = server.Faulty(t, "GetReview", func(_ context.Context, forward func() ([]byte, error)) ([]byte, error) {
		waiting <- true
		defer func() { over <- true }()
		return forward()
	})
	url := listen(t, a, "--wait", "1m", "--url", s.serve(t, mcp.StreamableHTTPOptions{}).URL)
	for _, version := range []string{older, newer} {
		ctx, giveUp := context.WithCancel(t.Context())
		go func() { <-waiting; giveUp() }()
		if _, err := overHTTP(t, url, a.Token, version).CallTool(ctx, &mcp.CallToolParams{Name: "pay", Arguments: map[string]int{"amount": 60}}); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		<-over
	}
	a.Answer(a.Review(), true)
	a.Expect("REVIEW")
	overHTTP(t, url, a.Token, newer).gets("pay", `{"amount":60}`, "pay")
	s.got(t, `pay {"amount":60}`)
}

func TestObligationsAreMetOrRefused(t *testing.T) {
	eachWay(t, nil, func(t *testing.T, a *rig.Agent, s *shop, h *host) {
		h.fails("say", `{"result":"x","duty":"notify"}`, `the obligation "notify"`)
		s.got(t)
		res := h.gets("say", `{"result":"{\"iban\":\"DE89\",\"name\":\"Acme\"}","duty":"redact"}`, `{"name":"Acme"}`)
		withheld := h.fails("say", `{"result":"Its iban is DE89.","duty":"redact"}`, "its result is withheld")
		if both, _ := json.Marshal([]any{res, withheld}); strings.Contains(string(both), "DE89") || res.StructuredContent == nil {
			t.Errorf("got %s", both)
		}
		h.fails("say", `{"result":"","how":"protocol","duty":"redact"}`, "may have had an effect: its error is withheld")
		a.Expect("ALLOW FAILED, ALLOW SUCCEEDED, ALLOW SUCCEEDED, ALLOW")
	})
}

func TestAnUpstreamsErrorStillCountsAndShowsNoCredential(t *testing.T) {
	eachWay(t, nil, func(t *testing.T, a *rig.Agent, s *shop, h *host) {
		h.fails("fail", `{"how":"result"}`, "refused (secret)")
		h.fails("fail", `{"how":"protocol"}`, "fail failed, and may have had an effect: refused (secret)")
		h.fails("fail", `{"how":"input"}`, "may have had an effect")
		s.got(t, `fail {"how":"result"}`, `fail {"how":"protocol"}`, `fail {"how":"input"}`)
		a.Expect("ALLOW, ALLOW, ALLOW")
		s.mu.Lock()
		defer s.mu.Unlock()
		if sent := fmt.Sprint(s.headers); strings.Contains(sent, a.Token) || strings.Contains(sent, a.ExecutorToken) {
			t.Errorf("the upstream was sent a token of Precept's: %s", sent)
		}
	})
}

func TestNothingButToolsPasses(t *testing.T) {
	eachWay(t, nil, func(t *testing.T, _ *rig.Agent, _ *shop, h *host) {
		_, resource := h.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "shop:resource"})
		_, prompt := h.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "prompt"})
		if is := h.InitializeResult(); resource == nil || prompt == nil || is.Capabilities.Resources != nil || is.Capabilities.Prompts != nil || is.Instructions != "" {
			t.Errorf("got %v, %v and %+v", resource, prompt, is)
		}
	})
}

// The SDK's client would round the numbers itself, so this one writes and reads the lines.
func TestNumbersComeBackWithEveryDigit(t *testing.T) {
	t.Parallel()
	const result = `{"id":9007199254740993,"sum":0.10}`
	for _, upstream := range [][]string{{"--", os.Args[0], asShop}, {"--url", newShop().serve(t, mcp.StreamableHTTPOptions{}).URL}} {
		cmd := gateway(server.Agent(t, "*"), upstream...)
		in, _ := cmd.StdinPipe()
		out, _ := cmd.StdoutPipe()
		rig.Check(t, cmd.Start())
		replies := bufio.NewScanner(out)
		for i, step := range [][2]string{
			{`"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"host","version":"1"}}`, "precept-gateway"},
			{`"tools/list"`, `{"type":"object","maxProperties":9007199254740993}`},
			{`"tools/call","params":{"name":"say","arguments": { "result": ` + strconv.Quote(result) + ` }}`, `"structuredContent":` + result},
			{`"tools/call"`, `"error"`},
			{`"tools/call","params":{}`, `"isError":true`},
		} {
			_, err := fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":%s}`+"\n", i+1, step[0])
			rig.Check(t, err)
			if !replies.Scan() || !strings.Contains(replies.Text(), step[1]) {
				t.Errorf("got %s, want %s", replies.Text(), step[1])
			}
		}
		rig.Check(t, errors.Join(in.Close(), cmd.Wait()))
	}
}

func TestOverHTTPEachRequestIsItsTokensAgent(t *testing.T) {
	t.Parallel()
	payer, sayer, s := server.Agent(t, "pay"), server.Agent(t, "say"), newShop()
	url := listen(t, payer, "--url", s.serve(t, mcp.StreamableHTTPOptions{}).URL)
	first, second := overHTTP(t, url, payer.Token, older), overHTTP(t, url, sayer.Token, older)
	first.lists("pay")
	second.lists("say")
	second.fails("pay", `{"amount":1}`, "Precept denied pay")
	for token, want := range map[string]int{"": http.StatusUnauthorized, "unknown": http.StatusUnauthorized, "é": http.StatusUnauthorized, sayer.Token: http.StatusForbidden} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(`{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"pay","arguments":{"amount":1}}}`))
		rig.Check(t, err)
		req.Header = http.Header{"Mcp-Session-Id": {first.ID()}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		res, err := bearer(token).RoundTrip(req)
		rig.Check(t, err)
		body, err := io.ReadAll(res.Body)
		rig.Check(t, errors.Join(err, res.Body.Close()))
		if res.StatusCode != want {
			t.Errorf("got %s %s, want %d", res.Status, body, want)
		}
	}
	s.got(t)
	payer.Expect("")
	sayer.Expect("DENY")
}

func TestTheRecordIsReportedBeforeItIsRedacted(t *testing.T) {
	eachWay(t, nil, func(t *testing.T, a *rig.Agent, _ *shop, h *host) {
		for i, c := range []struct{ result, record string }{
			{`{"iban":9007199254740993,"n":1}`, "9007199254740993"}, {`{"iban":" x","n":1}`, ""}, {`{"n":1}`, ""},
		} {
			h.gets("say", fmt.Sprintf(`{"result":%q,"duty":"redact"}`, c.result), `{"n":1}`)
			if o := a.Decisions()[i].GetOutcomes(); len(o) != 1 || o[0].GetRecord() != c.record {
				t.Errorf("%s: the outcomes are %v", c.result, o)
			}
		}
	})
}
