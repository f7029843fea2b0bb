package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	json "github.com/go-json-experiment/json/v1"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
)

// A kiosk has an upstream for the pack test/guards/kiosk, and a customer who answers each form with the next of some answers.
type kiosk struct {
	*rig.Kiosk
	t        *testing.T
	upstream *shop
	url      string

	mu      sync.Mutex
	answers []func() *mcp.ElicitResult
	shown   []string
}

func newKiosk(t *testing.T) *kiosk {
	t.Parallel()
	k := &kiosk{Kiosk: server.Kiosk(t), t: t, upstream: newShop()}
	k.upstream.add("refuel", "")
	k.upstream.add("resume", "")
	k.url = k.upstream.serve(t, mcp.StreamableHTTPOptions{Stateless: true}).URL
	return k
}

func (k *kiosk) elicit(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.shown = append(k.shown, req.Params.Message)
	if len(k.answers) == 0 {
		return nil, errors.New("cannot show " + req.Params.Message)
	}
	answer := k.answers[0]
	k.answers = k.answers[1:]
	return answer(), nil
}

func (k *kiosk) willAnswer(answers ...func() *mcp.ElicitResult) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.answers, k.shown = answers, nil
}

func (k *kiosk) saw(prices ...string) {
	k.t.Helper()
	k.mu.Lock()
	defer k.mu.Unlock()
	if !slices.EqualFunc(k.shown, prices, func(text, price string) bool { return text == k.Question(price) }) {
		k.t.Errorf("the customer saw %q, want the prices %q", k.shown, prices)
	}
}

func (k *kiosk) args(gb int) string { return fmt.Sprintf(`{"line":%q,"gb":%d}`, k.Line, gb) }

func (k *kiosk) connect(way string, options mcp.ClientOptions, flags ...string) *host {
	args := append([]string{"--url", k.url}, flags...)
	transport, version, _ := strings.Cut(way, " ")
	if transport == "stdio" {
		return connectWith(k.t, &mcp.CommandTransport{Command: gateway(k.Agent, args...)}, version, options)
	}
	return k.reach(listen(k.t, k.Agent, args...), tokens{k.Token, k.ExecutorToken}, version, options)
}

func (k *kiosk) reach(url string, as http.RoundTripper, version string, options mcp.ClientOptions) *host {
	return connectWith(k.t, &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: as}}, version, options)
}

// tokens are what a host sends that may answer for its customer.
type tokens struct{ agent, confirmer string }

func (t tokens) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Precept-Confirmer", t.confirmer)
	return bearer(t.agent).RoundTrip(r)
}

func eachKiosk(t *testing.T, test func(t *testing.T, k *kiosk, way string)) {
	t.Parallel()
	for _, way := range []string{"stdio " + older, "stdio " + newer, "http " + older, "http " + newer} {
		t.Run(way, func(t *testing.T) { test(t, newKiosk(t), way) })
	}
}

func form(action string, content map[string]any) func() *mcp.ElicitResult {
	return func() *mcp.ElicitResult { return &mcp.ElicitResult{Action: action, Content: content} }
}

func agree() *mcp.ElicitResult { return form("accept", map[string]any{"confirm": true})() }

// after changes the price while the customer answers.
func (k *kiosk) after(price string, answer func() *mcp.ElicitResult) func() *mcp.ElicitResult {
	return func() *mcp.ElicitResult {
		k.SetPrice(price)
		return answer()
	}
}

func TestAClientAsksForOptionsGetsAConfirmationAndActs(t *testing.T) {
	eachKiosk(t, func(t *testing.T, k *kiosk, way string) {
		h := k.connect(way, mcp.ClientOptions{ElicitationHandler: k.elicit})
		h.lists("refuel resume precept_options")
		if told := firstText(h.gets("precept_options", `{"action":"refuel"}`, k.Line)); strings.Contains(told, "4242") {
			t.Errorf("the model read %q", told)
		}
		k.willAnswer(agree)
		h.gets("refuel", k.args(5), "refuel")
		k.saw("2.00")
		k.upstream.got(t, "refuel "+k.args(5))
		for _, d := range k.Decisions() {
			if d.GetVerdict() == tenanttest.Deny {
				t.Errorf("there is a denial: %v", d)
			}
		}
	})
}

func TestTheTypeScriptClientConfirms(t *testing.T) {
	modules := nodeModules(t)
	k := newKiosk(t)
	for _, target := range [][]string{{server.Binary, "gateway", "--url", k.url}, {listen(t, k.Agent, "--url", k.url)}} {
		node := exec.Command("node", append([]string{"host.cjs"}, target...)...)
		node.Env, node.Stderr = append(k.Env(), "NODE_PATH="+modules), t.Output()
		node.Stdin = strings.NewReader("list\n" + `{"name":"refuel","arguments":` + k.args(1) + "}\n")
		out, err := node.Output()
		if err != nil || !strings.Contains(string(out), "precept_options") || !strings.Contains(string(out), k.Question("2.00")) {
			t.Errorf("the host printed %s, %v", out, err)
		}
	}
	k.upstream.got(t, "refuel "+k.args(1), "refuel "+k.args(1))
}

func TestOnlyAPlainYesRunsTheTool(t *testing.T) {
	eachKiosk(t, func(t *testing.T, k *kiosk, way string) {
		k.connect(way, mcp.ClientOptions{}).fails("refuel", k.args(1), "This host cannot ask for it.")
		h := k.connect(way, mcp.ClientOptions{ElicitationHandler: k.elicit})
		k.willAnswer(form("cancel", map[string]any{"confirm": true}), form("accept", nil), form("accept", map[string]any{"confirm": "true"}))
		for range 4 { // the last is the host's own failure
			if res, err := h.try("refuel", k.args(1)); err == nil && firstText(res) != "Precept could not decide, so refuel did not run: the customer gave no answer" {
				t.Errorf("the model read %q", firstText(res))
			}
		}
		k.saw("2.00", "2.00", "2.00", "2.00")
		k.willAnswer(form("accept", map[string]any{"confirm": false}), k.after("0.00", form("decline", nil)))
		h.fails("refuel", k.args(1), "The customer declined")
		h.fails("refuel", k.args(1), "Precept denied")
		h.fails("refuel", k.args(2), "The customer declined")
		k.upstream.got(t)
	})
}

func TestANewPriceIsAskedAgainButNotForEver(t *testing.T) {
	eachKiosk(t, func(t *testing.T, k *kiosk, way string) {
		h := k.connect(way, mcp.ClientOptions{ElicitationHandler: k.elicit})
		k.willAnswer(k.after("3.00", agree), k.after("4.00", agree), k.after("5.00", agree), agree)
		h.fails("refuel", k.args(1), "keeps changing")
		k.saw("2.00", "3.00", "4.00")
		k.willAnswer(k.after("6.00", agree), agree)
		h.gets("refuel", k.args(1), "refuel")
		k.saw("5.00", "6.00")
		k.upstream.got(t, "refuel "+k.args(1))
	})
}

func TestAConfirmedCallStillNeedsItsReviewer(t *testing.T) {
	eachKiosk(t, func(t *testing.T, k *kiosk, way string) {
		h := k.connect(way, mcp.ClientOptions{ElicitationHandler: k.elicit})
		k.willAnswer(agree)
		res := h.fails("refuel", k.args(6), "That is a lot. Once it is approved")
		k.upstream.got(t)
		k.Answer(res.Meta["precept/review_id"].(string), true)
		h.gets("refuel", k.args(6), "refuel")
		k.saw("2.00")
	})
}

func TestAnAnswerCountsOnlyForItsOwnQuestionOnAnyReplica(t *testing.T) {
	k := newKiosk(t)
	byHand := mcp.ClientOptions{ElicitationHandler: k.elicit, MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true}}
	h, replica := k.connect("http "+newer, byHand), k.connect("http "+newer, byHand)
	answer := func(gb int, state string) *mcp.CallToolResult {
		res, err := replica.CallTool(t.Context(), &mcp.CallToolParams{
			Name: "refuel", Arguments: json.RawMessage(k.args(gb)), RequestState: state, InputResponses: mcp.InputResponseMap{"confirm": agree()},
		})
		rig.Check(t, err)
		return res
	}
	question, err := h.try("refuel", k.args(1))
	rig.Check(t, err)
	if !answer(1, "").NeedsInput() || !answer(2, question.RequestState).IsError || !answer(1, question.RequestState+"x").IsError {
		t.Error("an answer to no question of this call was taken")
	}
	k.upstream.got(t)
	answer(1, question.RequestState)
	if !answer(1, question.RequestState).NeedsInput() {
		t.Error("a yes was taken twice")
	}
	k.upstream.got(t, "refuel "+k.args(1))
}

func TestTheAgentsTokenGivesNoYesOverHTTP(t *testing.T) {
	k := newKiosk(t)
	url := listen(t, k.Agent, "--url", k.url) // whose executor's token is a confirmer's too
	willing := mcp.ClientOptions{ElicitationHandler: k.elicit}
	for _, version := range []string{older, newer} {
		k.willAnswer(agree, agree, agree)
		k.reach(url, bearer(k.Token), version, willing).fails("refuel", k.args(1), "This host cannot ask for it.")
		for _, notAConfirmer := range []string{k.Token, k.MuteExecutor} {
			k.reach(url, tokens{k.Token, notAConfirmer}, version, willing).fails("refuel", k.args(1), "did not run")
		}
		k.saw()
	}

	// Nor can it answer the question that a real host was asked, or post to that host's session.
	byHand := mcp.ClientOptions{ElicitationHandler: k.elicit, MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true}}
	question, err := k.reach(url, tokens{k.Token, k.ExecutorToken}, newer, byHand).try("refuel", k.args(1))
	rig.Check(t, err)
	res, err := k.reach(url, bearer(k.Token), newer, byHand).CallTool(t.Context(), &mcp.CallToolParams{
		Name: "refuel", Arguments: json.RawMessage(k.args(1)), RequestState: question.RequestState, InputResponses: mcp.InputResponseMap{"confirm": agree()},
	})
	if err != nil || !question.NeedsInput() || !res.IsError {
		t.Errorf("the answer to another's question gave %v, %v", res, err)
	}
	yes, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(`{"jsonrpc":"2.0","id":1,"result":{"action":"accept","content":{"confirm":true}}}`))
	rig.Check(t, err)
	session := k.reach(url, tokens{k.Token, k.ExecutorToken}, older, willing).ID()
	yes.Header = http.Header{"Mcp-Session-Id": {session}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	reply, err := bearer(k.Token).RoundTrip(yes)
	rig.Check(t, err)
	rig.Check(t, reply.Body.Close())
	if reply.StatusCode != http.StatusForbidden {
		t.Errorf("an answer in another's session got %s", reply.Status)
	}
	k.upstream.got(t)
}

func TestTheOptionsToolPagesAndNeedsItsGrant(t *testing.T) {
	k := newKiosk(t)
	for i := range 50 {
		k.SetLine(fmt.Sprint(k.Line, i), "1.00")
	}
	h := k.connect("stdio "+newer, mcp.ClientOptions{})
	first := firstText(h.gets("precept_options", `{"action":"resume","args":null,"principal":"Customer/other"}`, "There are more."))
	token := regexp.MustCompile(`page_token (".*")`).FindStringSubmatch(first)[1]
	last := firstText(h.gets("precept_options", `{"action":"resume","page_token":`+token+`}`, k.Line))
	if strings.Count(first, "\n") != 50 || strings.Contains(last, "\n") {
		t.Errorf("the pages are %q and %q", first, last)
	}
	h.fails("precept_options", `{"action":1}`, "give action")

	plain := overStdio(t, server.Agent(t, "resume"), "--url", k.url, "--hide-closed")
	plain.lists("resume")
	plain.fails("precept_options", `{}`, "Precept denied")
}

func TestAClosedToolIsHiddenAndStillJudged(t *testing.T) {
	eachKiosk(t, func(t *testing.T, k *kiosk, way string) {
		h := k.connect(way, mcp.ClientOptions{}, "--hide-closed")
		h.lists("refuel resume precept_options")
		resume, changes := fmt.Sprintf(`{"line":%q}`, k.Line), h.changes.Load()
		h.gets("resume", resume, "resume")
		rig.Eventually(t, "the host hears of the change", func() bool { return h.changes.Load() > changes })
		h.lists("refuel precept_options")
		h.fails("resume", resume, "It has been resumed.")
		k.connect(way, mcp.ClientOptions{}).lists("refuel resume precept_options")
		k.connect(way, mcp.ClientOptions{}, "--hide-closed", "--principal", "no node").lists("refuel resume precept_options")
		k.SetLine(k.Line+"2", "1.00")
		h.lists("refuel resume precept_options")
	})
}
