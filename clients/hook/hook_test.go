package hook_test

import (
	"errors"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/clients/hook"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestTheFloorJudgesEachCall(t *testing.T) {
	d := newFixture(t)
	d.tenant.Facts(`{"node":"Program/go","props":{"trusted":["go test"]},"valid_from":"always","source":"operator"}
{"node":"Program/git","props":{"trusted":["git commit -a"]},"valid_from":"always","source":"operator"}`)
	d.judgeEach("testdata/calls.txt")
}

// judgeEach checks the answer to each call in a file.
func (d *fixture) judgeEach(file string) {
	_, port, _ := net.SplitHostPort(d.Config.Server)
	places := strings.NewReplacer("$PROJECT", d.Project, "$SERVER", d.Config.Server, "$PORT", port, "⏎", "\n")
	for i, m := range regexp.MustCompile(`(?m)^(allow|[!?])(\S*) +(?:([A-Z]\w+) (\{.*)|(.*))$`).FindAllStringSubmatch(string(must(os.ReadFile(file))), -1) {
		c := d.shell(places.Replace(m[5]))
		if m[3] != "" {
			c = d.call(m[3], places.Replace(m[4]))
		}
		d.tenant.SetClock(time.Date(2026, 6, 1, 0, 0, i, 0, time.UTC).Format(time.RFC3339)) // under the cap on rate
		err := d.before(c)
		want := map[string]v1.Verdict{"!": tenanttest.Deny, "?": tenanttest.Review}[m[1]]
		if m[1] == "allow" && err == nil {
			continue
		}
		r := d.latest() // the relay gives back only a text
		if err == nil || r.GetVerdict() != want || !slices.ContainsFunc(r.GetReasons(), func(reason *v1.Reason) bool {
			return strings.HasSuffix(reason.GetRule(), "#"+m[2]) && reason.GetCode() == v1.ReasonCode_REASON_CODE_RULE_FAILED
		}) {
			d.t.Errorf("%s\n\tgot %v", m[0], err)
		}
	}
	d.tenant.Replays(d.latest().GetDecisionId())
}

func (d *fixture) answer(reviewID string, approve bool) {
	must(d.tenant.AnswerReview(d.t.Context(), tenant.Admin(), &v1.AnswerReviewRequest{ReviewId: reviewID, Approve: approve, Reject: !approve}))
}

func TestAReviewedCallPassesOnceItIsApprovedAndOnlyOnce(t *testing.T) {
	for _, executor := range []bool{true, false} {
		t.Run("", func(t *testing.T) {
			d := newFixture(t)
			if !executor {
				check(os.Remove(d.Dir + "/executor-token"))
			}
			id := d.refusal(d.before(d.shell("make")), "make exactly the same call again")
			d.refusal(d.before(d.shell("make")), "(review "+id+")")
			d.answer(id, true)

			elsewhere := d.shell("make")
			elsewhere["session_id"] = "s2"
			d.refusal(d.before(elsewhere), "needs a person's approval")
			d.refusal(d.before(d.shell("make install")), "needs a person's approval")
			d.allowed(d.before(d.shell("make")))

			d.answer(d.refusal(d.before(d.shell("make")), "needs a person's approval"), false)
			d.refusal(d.before(d.shell("make")), "A reviewer rejected")
		})
	}
}

func TestAnApprovalIsForOneContentWhichStaysOutOfTheLog(t *testing.T) {
	d := newFixture(t)
	write := func(content string) error {
		return d.before(d.call("Write", `{"file_path":".envrc","content":"`+content+`"}`))
	}
	d.answer(d.refusal(write("first text"), "can run later"), true)
	d.refusal(write("second text"), "can run later")
	d.allowed(write("first text"))
	if args := d.latest().GetArgsJson(); strings.Contains(args, "first text") {
		t.Error(args)
	}
}

func TestASecretStaysOutOfTheLogAndStillBindsItsApproval(t *testing.T) {
	d := newFixture(t)
	psql := func(password string) error {
		return d.before(d.shell("PGPASSWORD=" + password + " psql --api-key " + password + " -c 'drop table a'"))
	}
	d.answer(d.refusal(psql("hunter2"), "drop table a"), true)
	d.refusal(psql("hunter3"), "needs a person's approval")
	d.allowed(psql("hunter2"))
	first := d.latest()
	d.allowed(d.before(d.call("WebFetch", `{"url":"https://example.com/?token=hunter2","prompt":"a"}`)))
	if logged := first.String() + d.latest().String(); strings.Contains(logged, "hunter") {
		t.Error(logged)
	}

	check(os.Remove(d.Dir + "/digest-key"))
	d.refusal(psql("hunter2"), "needs a person's approval")
	if d.latest().GetArgsJson() == first.GetArgsJson() {
		t.Error("the digest needs no key, so a guess can be tested against it")
	}
}

func TestTheFloorsHoldInsideACommandThatIsObserved(t *testing.T) {
	d := newFixture(t)
	must(d.tenant.SetMode(t.Context(), tenant.Admin(), &v1.SetModeRequest{Actions: []string{"code.shell"}, Observe: true}))
	d.allowed(d.before(d.shell("sh -c 'make'")))
	d.refusal(d.before(d.shell("sh -c 'cat .env'")), "may hold secrets")
}

// The schema of an older pack refuses an argument that it does not declare.
func TestOutsideASandboxNoRisksAreSent(t *testing.T) {
	d := newFixture(t)
	d.refusal(d.before(d.call("Bash", `{"command":"git push; $A \"","then":"a"}`)), "needs a person's approval")
	if args := d.latest().GetArgsJson(); strings.Contains(args, `"risks"`) {
		t.Error(args)
	}
}

func TestTheHookCanWaitForAReviewer(t *testing.T) {
	d := newFixture(t)
	d.Wait = time.Minute
	done := make(chan error)
	go func() { done <- d.before(d.shell("make")) }()
	for d.latest() == nil {
		time.Sleep(5 * time.Millisecond)
	}
	d.answer(d.latest().GetDecisionId(), true)
	d.allowed(<-done)
}

func TestALoopIsStoppedThoughItsDescriptionsDiffer(t *testing.T) {
	d := newFixture(t)
	for range 10 {
		d.allowed(d.before(d.shell("ls")))
	}
	d.refusal(d.before(d.shell("ls")), "The same call was made 10 times")
	d.allowed(d.before(d.shell("ls src")))
}

func TestACallThatComesAgainIsRefused(t *testing.T) {
	d := newFixture(t)
	c := d.shell("ls")
	d.allowed(d.before(c))
	d.refusal(d.before(c), "it may have run")

	check(os.Remove(d.Dir + "/executor-token"))
	c = d.shell("ls")
	d.allowed(d.before(c))
	d.refusal(d.before(c), "it may have run")
}

func TestOutcomes(t *testing.T) {
	d := newFixture(t)
	for _, c := range []struct {
		call
		event, want string
	}{
		{d.shell("touch a"), "PostToolUse", "OUTCOME_STATUS_SUCCEEDED sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"},
		{d.shell("touch b; false"), "PostToolUseFailure", ""},
		{d.call("Read", `{"file_path":"none"}`), "PostToolUseFailure", "OUTCOME_STATUS_FAILED "},
	} {
		d.allowed(d.before(c.call))
		c.call["tool_response"] = struct{}{}
		d.allowed(d.Run(t.Context(), c.as(c.event)))
		got := ""
		for _, o := range d.latest().GetOutcomes() {
			got += o.GetStatus().String() + " " + o.GetResultDigest()
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.call["tool_input"], got, c.want)
		}
	}
	if left := must(os.ReadDir(d.Dir + "/notes")); len(left) > 0 {
		t.Errorf("notes are left: %v", left)
	}
	if err := d.Run(t.Context(), d.shell("ls").as("PostToolUse")); !errors.Is(err, hook.ErrUnreported) {
		t.Errorf("a call that was never allowed: %v", err)
	}
}

func TestOldNotesAreRemoved(t *testing.T) {
	d := newFixture(t)
	d.write("guard/notes/old", "1-00000000")
	check(os.Chtimes(d.Dir+"/notes/old", time.Time{}, time.Now().AddDate(0, -1, 0)))
	d.allowed(d.before(d.shell("ls")))
	if _, err := os.Stat(d.Dir + "/notes/old"); err == nil {
		t.Error("it is still there")
	}
}

func TestAnMCPToolIsAnActionOfItsOwn(t *testing.T) {
	d := newFixture(t)
	open := func(size string) error { return d.before(d.call("mcp__tracker__open", `{"size":`+size+`}`)) }
	d.refusal(open("1"), "Precept denied mcp__tracker__open")
	d.tenant.Pack(`actions: {mcp__tracker__open: {effect: reversible, args: {size: int}}}`, `
policy: tracker
version: 1
permits: [mcp__tracker__open]
rules:
  - {id: small, require: args.size <= 9007199254740992, because: Too large.}
  - {id: tell, when: args.size == 2, obligations: {notify: "true"}}
`)
	d.allowed(open("1"))
	d.refusal(open("9007199254740993"), "Too large.")
	d.refusal(open("2"), "notify")
	if outcomes := d.latest().GetOutcomes(); len(outcomes) != 1 || outcomes[0].GetStatus() != v1.OutcomeStatus_OUTCOME_STATUS_FAILED {
		t.Errorf("an ALLOW whose obligation is not known still counts: %v", outcomes)
	}
}

func TestAnMCPToolReportsItsRecordAndMayHaveNoTimeLimit(t *testing.T) {
	d := newFixture(t)
	d.tenant.Pack(`
actions:
  mcp__tracker__open: {effect: reversible, record: issue.id}
  mcp__tracker__close: {effect: reversible, runs_within: 10m}
`, `
policy: tracker
version: 1
permits: [mcp__tracker__open, mcp__tracker__close]
rules: [{id: any, require: "true"}]
`)
	c := d.call("mcp__tracker__open", `{}`)
	d.allowed(d.before(c))
	c["tool_response"] = []map[string]string{{"type": "text", "text": `{"issue":{"id":381}}`}}
	d.allowed(d.Run(t.Context(), c.as("PostToolUse")))
	if outcomes := d.latest().GetOutcomes(); len(outcomes) != 1 || outcomes[0].GetRecord() != "381" {
		t.Errorf("the outcomes are %v", outcomes)
	}
	d.refusal(d.before(d.call("mcp__tracker__close", `{}`)), "its action has runs_within")
	if outcomes := d.latest().GetOutcomes(); len(outcomes) != 1 || outcomes[0].GetStatus() != v1.OutcomeStatus_OUTCOME_STATUS_FAILED {
		t.Errorf("an ALLOW that was refused still counts: %v", outcomes)
	}
}
