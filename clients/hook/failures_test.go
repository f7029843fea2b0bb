package hook_test

import (
	"context"
	"errors"
	"io"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestBadInputBlocks(t *testing.T) {
	d := newFixture(t)
	with := func(key string, value any) io.Reader {
		c := d.shell("ls")
		c[key] = value
		return c.as("PreToolUse")
	}
	input := func(tool, text string) io.Reader { return d.call(tool, text).as("PreToolUse") }
	endless := readerFunc(func(p []byte) (int, error) { return copy(p, strings.Repeat(" ", len(p))), nil })
	for _, c := range []struct {
		stdin io.Reader
		want  string
	}{
		{strings.NewReader(""), "not Claude Code's JSON"},
		{strings.NewReader("<html>"), "not Claude Code's JSON"},
		{strings.NewReader("null"), "hook_event_name"},
		{io.MultiReader(d.shell("ls").as("PreToolUse"), strings.NewReader("{}")), "not Claude Code's JSON"},
		{iotest.ErrReader(errors.New("broken pipe")), "broken pipe"},
		{readerFunc(func([]byte) (int, error) { panic("a fault") }), "the hook failed: a fault"},
		{endless, "larger than 64 MiB"},
		{d.shell("ls").as("Stop"), `hook_event_name is "Stop"`},
		{with("cwd", "src"), "an absolute cwd"},
		{with("tool_use_id", ""), "tool_use_id"},
		{with("tool_input", "ls"), "an object as tool_input"},
		{input("Bash", `{"command":"ls","command":"make"}`), "duplicate"},
		{input("Bash", `{"Command":"make"}`), "has no command"},
		{input("Bash", `{"command":["make"]}`), "tool_input: "},
		{input("Read", `{"file_path":"\ud800"}`), "tool_input: "},
		{d.shell(strings.Repeat("(", 40_000)).as("PreToolUse"), "longer than 32 KiB"},
	} {
		d.refusal(d.Run(t.Context(), c.stdin), c.want)
	}
	if d.latest() != nil {
		t.Error("one of them was put to Precept")
	}
	silent, w := io.Pipe()
	defer func() { check(w.Close()) }()
	d.Timeout = 20 * time.Millisecond
	d.refusal(d.Run(t.Context(), silent), "no answer within 20ms")
}

func TestABadSetupBlocks(t *testing.T) {
	d := newFixture(t)
	token := string(must(os.ReadFile(d.Dir + "/token")))
	d.Config.Token = token // as from the environment, which a file overrides
	for text, want := range map[string]string{"\n": "token is empty", "wrong": "refused the token", "a b": "has a space", "\xff": "UTF-8"} {
		d.write("guard/token", text)
		d.refusal(d.before(d.shell("ls")), want)
	}
	d.write("guard/token", "\uFEFF"+token+"\r\n")
	d.allowed(d.before(d.shell("ls")))

	check(os.RemoveAll(d.Dir + "/notes"))
	d.write("guard/notes", "")
	d.refusal(d.before(d.shell("ls")), "not a directory")
	d.Project = ""
	c := d.shell("ls")
	c["cwd"] = d.Home
	d.refusal(d.before(c), "CLAUDE_PROJECT_DIR")
	check(os.Remove(d.Dir + "/token"))
	d.Config.Token = ""
	d.refusal(d.before(c), "there is no agent's token")
}

// faultyServer serves sound answers up to one method, and at that one the fault's.
func faultyServer(t *testing.T, method string, fault func(context.Context, *grpc.Server) proto.Message) string {
	first := &v1.ValidateActionResponse{DecisionId: "1-00000000", Verdict: v1.Verdict_VERDICT_ALLOW, Permit: "p"}
	if method == "GetReview" {
		first = &v1.ValidateActionResponse{DecisionId: "1-00000000", Verdict: v1.Verdict_VERDICT_REVIEW, ReviewId: "1-00000000"}
	}
	var s *grpc.Server
	s = grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		switch called, _ := grpc.MethodFromServerStream(stream); path.Base(called) {
		case method:
			return stream.SendMsg(fault(stream.Context(), s))
		case "ValidateAction":
			return stream.SendMsg(first)
		default:
			return stream.SendMsg(&v1.RedeemResponse{DecisionId: "2-00000000", Verdict: v1.Verdict_VERDICT_ALLOW, PermitDecisionId: "1-00000000"})
		}
	}))
	l := listen(t)
	go func() { _ = s.Serve(l) }() // until it is stopped
	t.Cleanup(s.Stop)
	return l.Addr().String()
}

func TestAServerThatIsStoppedSlowOrGarbledBlocks(t *testing.T) {
	d := newFixture(t)
	d.Config.Server = faultyServer(t, "none", nil)
	d.allowed(d.before(d.shell("ls"))) // so it is each fault that blocks

	web := httptest.NewServer(nil)
	defer web.Close()
	servers := []string{web.Listener.Addr().String(), listen(t).Addr().String()}
	slow := func(ctx context.Context, _ *grpc.Server) proto.Message { <-ctx.Done(); return &emptypb.Empty{} }
	for _, method := range []string{"ValidateAction", "GetReview", "Redeem"} {
		servers = append(servers,
			faultyServer(t, method, slow),
			faultyServer(t, method, func(ctx context.Context, s *grpc.Server) proto.Message { go s.Stop(); return slow(ctx, s) }),
			faultyServer(t, method, func(context.Context, *grpc.Server) proto.Message { return &emptypb.Empty{} }),
			faultyServer(t, method, func(context.Context, *grpc.Server) proto.Message {
				return &v1.ValidateActionResponse{DecisionId: "1-00000000", Verdict: 9}
			}))
	}
	answers := make(chan error)
	for _, server := range servers {
		h := d.Hook
		h.Config.Server, h.Timeout, h.Wait = server, 300*time.Millisecond, 10*time.Millisecond
		go func() { answers <- h.Run(t.Context(), d.shell("ls").as("PreToolUse")) }()
	}
	for range servers {
		d.refusal(<-answers, "Precept could not decide")
	}
}
