package e2e_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// withLimits has the system end a command at 768 MiB of memory, or at 20 seconds of processor time.
func withLimits(cmd *exec.Cmd) *exec.Cmd {
	sh := exec.Command("sh", append([]string{"-c", `ulimit -d 786432 && ulimit -t 20 && exec "$@"`, "sh"}, cmd.Args...)...)
	sh.Env = append(cmd.Env, "GOMAXPROCS=2")
	return sh
}

// send returns the status and the body of an HTTP call with the admin's token.
func (s *server) send(path string, body io.Reader, header ...string) string {
	req, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, "http://"+s.address+path, body)
	if err != nil {
		return err.Error()
	}
	for pair := range slices.Chunk(append([]string{"Authorization", "Bearer " + token}, header...), 2) {
		req.Header.Set(pair[0], pair[1])
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = res.Body.Close() }()
	text, err := io.ReadAll(res.Body)
	return fmt.Sprint(res.StatusCode, " ", string(text), err)
}

const (
	validateAction  = preceptv1.DecisionService_ValidateAction_FullMethodName
	validateActions = preceptv1.DecisionService_ValidateActions_FullMethodName
)

func TestRequestsPastALimit(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	s := &server{t: t, cmd: withLimits(serve(t, embedded(t), "--pack", shop(t, nil)))}
	s.launch()
	s.connect()
	repeat := strings.Repeat
	nested := func(n int) string {
		return `{"action":"refund.issue","args":{"order":` + repeat("[", n) + repeat("]", n) + `}}`
	}
	for _, c := range []struct{ name, path, body, want string }{
		{"size", validateAction, repeat(" ", 17<<20), `413 {"code":"RESOURCE_EXHAUSTED","message":"the request is larger than 16777216 bytes`},
		{"arguments", validateAction, `{"args":{"order":"` + repeat("1", 256<<10) + `"}}`, "may have at most 262144"},
		{"deep arguments", validateAction, nested(9000), "INVALID_ARGUMENTS"},
		{"depth", validateAction, nested(4 << 20), "exceeded max depth"},
		{"batch", validateActions, `{"requests":[` + repeat("{},", 1000) + "{}]}", "at most 1000"},
		{"values", preceptv1.PolicyService_LoadPack_FullMethodName, `{"files":[` + repeat("{},", 5<<20) + "{}]}", "more than 500000 values"},
		{"defaults", "/access/v1/evaluations", `{"subject":{"type":"agent","id":"admin"},"resource":{"type":"Order","id":"1"},"action":{"name":"refund.issue","properties":{"a":"` +
			repeat("a", 8<<20) + `"}},"evaluations":[` + repeat("{},", 999) + "{}]}", "with the defaults filled in"},
	} {
		if got := s.send(c.path, strings.NewReader(c.body)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %.300s, want %s", c.name, got, c.want)
		}
	}
	for size, want := range map[int]string{16 << 20: "200 ", 16<<20 + 1: "413 "} {
		if got := s.send(validateActions, io.MultiReader(strings.NewReader(repeat(" ", size)))); !strings.HasPrefix(got, want) {
			t.Errorf("%d bytes of unknown length: got %.300s", size, got)
		}
	}

	deep := structpb.NewNullValue()
	for range 5000 {
		deep = structpb.NewListValue(&structpb.ListValue{Values: []*structpb.Value{deep}})
	}
	batch := func(n int) error {
		req := &preceptv1.ValidateActionsRequest{}
		req.ProtoReflect().SetUnknown(bytes.Repeat(protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), nil), n))
		_, err := s.ValidateActions(t.Context(), req)
		return err
	}
	one := func(req *preceptv1.ValidateActionRequest) error {
		_, err := s.ValidateAction(t.Context(), req)
		return err
	}
	for want, err := range map[string]error{
		"larger than 16777216 bytes": one(&preceptv1.ValidateActionRequest{ArgsJson: repeat(" ", 16<<20)}),
		"at most 400 levels":         one(&preceptv1.ValidateActionRequest{Args: &structpb.Struct{Fields: map[string]*structpb.Value{"order": deep}}}),
		"at most 1000":               batch(1001),
		"more than 500000 values":    batch(8_000_000),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("gRPC: got %v, want %s", err, want)
		}
	}

	// Together these are three times the cap.
	var flood sync.WaitGroup
	large := &preceptv1.ValidateActionRequest{ArgsJson: repeat(" ", 12<<20)}
	errs := make([]error, 200)
	for i := range errs {
		flood.Go(func() {
			if i%2 == 0 {
				errs[i] = one(large)
			} else if _, err := s.ValidateAction(as(t.Context(), "an unknown token"), large); status.Code(err) != codes.Unauthenticated {
				t.Errorf("an unknown token in a flood: got %v", err)
			}
		})
	}
	flood.Wait()
	if !slices.ContainsFunc(errs, func(err error) bool { return status.Code(err) == codes.ResourceExhausted }) {
		t.Error("no call of a flood was shed")
	}
	s.expect(1, "5.00 EUR", allow)
}

func TestFilesPastALimit(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	repeat := strings.Repeat
	policy := func(require string) string {
		return "{policy: refunds, version: 1, permits: [refund.issue], rules: [{id: r, else: deny, require: '" + require + "'}]}"
	}
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 20 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s x]\n", i+1, repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	ring := `{"covers":["*"],"valid_from":"always","source":"erp"}` + "\n" + orders(3000, "1.00 EUR")
	for i := range 3000 {
		ring += fmt.Sprintf(`{"edge":"next","from":"Order/%d","to":"Order/%d","valid_from":"always","source":"erp"}`+"\n", i, (i+1)%3000)
	}
	const rules = "policies/refunds.yaml"
	for name, c := range map[string]struct {
		pack   files
		status int
		want   string
	}{
		"aliases":                  {files{rules: laughs}, 1, "aliases expand to more than 200000 values"},
		"an alias within itself":   {files{rules: "rules: &a [*a]"}, 1, "aliases expand"},
		"aliases across documents": {files{rules: "&a [" + repeat("x,", 100_000) + "x]\n" + repeat("--- *a\n", 100_000)}, 1, "aliases expand"},
		"aliases of a long text":   {files{rules: "permits: [&a '" + repeat("x", 500_000) + "'" + repeat(",*a", 100_000) + "]"}, 1, "aliases expand to more than 8 MiB"},
		"deep YAML":                {files{rules: repeat("[", 500_000)}, 1, "max depth"},
		"a long line":              {files{"facts/orders.jsonl": repeat(repeat(" ", 1<<20-2)+"\n", 16) + repeat("x", 1<<20)}, 1, ":17: the line is longer"},
		"a deep expression":        {files{rules: policy(repeat("(", 2000) + "true" + repeat(")", 2000))}, 1, "100"},
		"loops":                    {files{rules: policy("lists.range(9999).all(a, lists.range(9999).all(b, lists.range(9999).all(c, a+b+c >= 0)))")}, 3, "steps"},
		"a text that doubles":      {files{rules: policy(`["ab"]` + repeat(".map(s, s+s)", 40) + `[0] != ""`)}, 3, "steps"},
		"traversals": {files{
			"schema.yaml": shopSchema + "edges: {next: {from: Order, to: Order}}", "facts/orders.jsonl": ring,
			rules: policy(`args.order.reachable("next").all(a, a.reachable("next").size() > 0 && a.reaches("next", a))`),
		}, 3, "steps"},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := withLimits(command(t, "check", "--pack", shop(t, c.pack), "-"))
			cmd.Stdin = strings.NewReader(`{"action":"refund.issue","args":{"order":"1","amount":"1.00 EUR"}}`)
			expectEnd(t, cmd, c.status, c.want)
		})
	}

	dir := files{"map.yaml": "{map: m, source: erp, columns: {id: id}, facts: [{node: {Order: row.id}}]}"}.write(t)
	for want, part := range map[string]struct {
		name, item string
		mebibytes  int
	}{
		"unpacks to more than 256 MiB": {"xl/worksheets/sheet1.xml", "<row/>  ", 257},
		"32 MiB of styles":             {"xl/styles.xml", "<xf/>   ", 33},
		"1000000 tags":                 {"xl/workbook.xml", "<sheet/>", 31},
	} {
		var book bytes.Buffer
		archive := zip.NewWriter(&book)
		w, err := archive.Create(part.name)
		for mebibyte, i := []byte(repeat(part.item, 1<<17)), 0; i < part.mebibytes && err == nil; i++ {
			_, err = w.Write(mebibyte)
		}
		if err != nil || archive.Close() != nil {
			t.Fatal(err)
		}
		path := filepath.Join(files{"a.xlsx": book.String()}.write(t), "a.xlsx")
		expectEnd(t, withLimits(command(t, "convert", "--map", filepath.Join(dir, "map.yaml"), path)), 1, want)
	}
}

func expectEnd(t *testing.T, cmd *exec.Cmd, status int, want string) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != status || !bytes.Contains(out, []byte(want)) {
		t.Errorf("got %v: %.600s\nwant status %d with %s", err, out, status, want)
	}
}
