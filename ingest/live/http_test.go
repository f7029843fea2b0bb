package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// openAPIOf serves a handler, and opens it with some reads.
func openAPIOf(t *testing.T, handler http.HandlerFunc, reads ...string) *testSystem {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return openSystem(t, fmt.Sprintf("billing:\n  http: %s/v1/\n  headers: {Authorization: Bearer secret}\n  connections: 2\n  timeout: 1m\n  read:\n    %s\n",
		server.URL, strings.Join(reads, "\n    ")))
}

// replying gives the replies in turn. Each is a body, after any lines such as "Status: 404" or "Link: …". HOST stands for the server.
func replying(asked *[]string, replies ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		lines := strings.Split(strings.ReplaceAll(replies[min(len(*asked), len(replies)-1)], "HOST", r.Host), "\n")
		*asked = append(*asked, r.RequestURI)
		status := http.StatusOK
		for _, line := range lines[:len(lines)-1] {
			name, value, _ := strings.Cut(line, ": ")
			w.Header().Add(name, value)
			_, _ = fmt.Sscanf(line, "Status: %d", &status)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, lines[len(lines)-1])
	}
}

const (
	invoiceRead = `R: {get: "/invoices/{id}", map: m}`
	absentRead  = `R: {get: "/invoices/{id}", map: m, absent_on: [404, 410]}`
	listRead    = `R.l: {get: "/r?of={id}", map: m}`
)

func listReadWith(query, keys string) string {
	return `R.l: {get: "/r?of={id}` + query + `", map: m, ` + keys + "}"
}

func TestHTTPAnswers(t *testing.T) {
	const one = `[{"id":1}]`
	for _, c := range []struct{ read, reply, want string }{
		{invoiceRead, `{"total": 0.10000000000000000001, "id": 1}`, `[{"id":1,"total":0.10000000000000000001}]`},
		{invoiceRead, `{"id":1,"error":"declined"}`, `[{"error":"declined","id":1}]`},
		{invoiceRead, `{"id":1,"lines":{"data":[{}],"has_more":true}}`, `[{"id":1,"lines":{"data":"(only the first page)","has_more":true}}]`},
		{invoiceRead, "Status: 404\n{}", "R: it answered 404"},
		{absentRead, "Status: 404\n{}", "[]"},
		{absentRead, "Status: 404\nContent-Type: text/html\n<html>", "R: it answered 404 with a web page"},
		{absentRead, "Status: 500\nsecret", "R: it cannot be reached"},
		{absentRead, "Status: 401\nsecret", "R: it answered 401"},
		{absentRead, "Status: 302\nLocation: /secret\n", "R: it answered 302 Found, and no redirect"},
		{absentRead, "Status: 204\n", "R: it answered 204"},
		{absentRead, "", "R: the answer is empty"},
		{absentRead, "<html>secret", "R: the answer is empty, or is not valid JSON"},
		{absentRead, `{"id":1} secret`, "R: the answer is empty, or is not valid JSON"},
		{absentRead, `{"secret":1,"secret":2}`, "R: the answer is empty, or is not valid JSON"},
		{absentRead, "Content-Length: 99\n" + `{"id":1}`, "R: it cannot be reached"},
		{absentRead, "null", "R: the answer is not one object"},
		{absentRead, "{}", "R: the answer is not one object"},
		{absentRead, "[]", "R: the answer is not one object"},
		{absentRead, `{"error":{"message":"secret"}}`, "R: it answered 200, but with an error"},
		{absentRead, "Age: 30\n" + `{"id":1}`, "R: the answer is an old one from a cache"},
		{absentRead, `{"x":"` + strings.Repeat("x", MaxAnswerBytes) + `"}`, "R: the answer is over 8 MiB"},
		{`R: {get: "/invoices?id={id}", map: m}`, "[]", "[]"},
		{`R: {get: "/invoices?id={id}", map: m, rows: found}`, `{"found":[{"id":1}]}`, one},

		{listRead, one, one},
		{listRead, `{"data":[],"has_more":false,"errors":[]}`, "[]"},
		{listRead, `{"items":[{"id":1}],"tags":["a"],"total":1,"next":null}`, one},
		{listRead, `{"refunds":[{"id":1}],"page_info":{"hasNextPage":false,"endCursor":"c"}}`, one},
		{listReadWith("", "rows: a.b"), `{"a":{"b":[{"id":1}]},"data":[]}`, one},
		{listReadWith("", "next_page: none"), `{"data":[{"id":1}],"total":4000}`, one},
		{listReadWith("&limit=1", ""), `{"data":[{"id":1}],"has_more":false}`, one},
		{listReadWith("", "rows: a.b"), `{"a":{"b":null}}`, `R.l: the answer has no list at "a.b"`},
		{listReadWith("", "next_page: none"), `{"data":[],"next":"/r"}`, "R.l: the answer has a next page"},
		{listRead, "Status: 206\n" + one, "R.l: it answered 206"},
		{listRead, `{}`, "R.l: the answer has no list"},
		{listRead, `{"data":null,"tags":[]}`, "R.l: the answer has no list"},
		{listRead, `{"id":1,"items":[]}`, "R.l: the answer has no list"},
		{listRead, `{"a":[],"b":[]}`, "R.l: the answer has no list"},
		{listRead, `{"code":7,"message":"secret","causes":[]}`, "R.l: the answer has no list"},
		{listRead, `{"data":[],"errors":[{"message":"secret"}]}`, "R.l: it answered 200, but with an error"},
		{listRead, `{"ok":false,"items":[]}`, "R.l: it answered 200, but with an error"},
		{listRead, `[1]`, "R.l: the list holds something else"},
		{listRead, "[" + strings.Repeat("{},", MaxRows) + "{}]", "R.l: the answer has over 10000 rows"},
	} {
		var asked []string
		s := openAPIOf(t, replying(&asked, c.reply), c.read)
		name, _, _ := strings.Cut(c.read, ":")
		if strings.HasPrefix(c.want, "[") {
			s.wantRows(c.want, name, "secret")
		} else {
			s.wantFailure(c.want, name, "secret")
		}
		if len(asked) != 1 {
			t.Errorf("%.80s: it called %q", c.reply, asked)
		}
	}
}

func TestPagesAreFollowed(t *testing.T) {
	const first, last = `[{"id":"a"}]`, `{"data":[{"id":"b"}]}`
	for _, c := range []struct{ read, reply, wantNext string }{
		{listRead, `Link: </r?p=0>; rel="prev", <http://HOST/v1/r?p=a,b>; rel="next"` + "\n" + first, "/v1/r?p=a,b"},
		{listRead, "Link: </x>; rel=first\nLink: <?p=2>; rel=next\n" + first, "/v1/r?p=2"},
		{listRead, `{"data":` + first + `,"has_more":true}`, "/v1/r?of=7&starting_after=a"},
		{listRead, `{"data":` + first + `,"has_more":true,"object":"search_result","next_page":"t+"}`, "/v1/r?of=7&page=t%2B"},
		{listRead, `{"results":` + first + `,"count":2,"next":"http://HOST/p2"}`, "/p2"},
		{listRead, `{"tickets":` + first + `,"next_page":"http://HOST/p2"}`, "/p2"},
		{listRead, `{"data":` + first + `,"links":{"next":"/p2"}}`, "/p2"},
		{listRead, `{"value":` + first + `,"@odata.nextLink":"http://HOST/p2"}`, "/p2"},
		{listRead, `{"records":` + first + `,"done":false,"nextRecordsUrl":"/p2"}`, "/p2"},
		{listReadWith("", "next_page: {param: after, from: meta.c}"), `{"data":` + first + `,"meta":{"c":"x&y"}}`, "/v1/r?of=7&after=x%26y"},
		{listReadWith("&page=0", "next_page: {param: page, count: pages}"), first, "/v1/r?of=7&page=1"},
		{listReadWith("&skip=0", "next_page: {param: skip, count: rows}"), first, "/v1/r?of=7&skip=1"},
	} {
		var asked []string
		openAPIOf(t, replying(&asked, c.reply, last, "[]"), c.read).wantRows(`[{"id":"a"},{"id":"b"}]`, "R.l", "7")
		if len(asked) < 2 || asked[1] != c.wantNext {
			t.Errorf("%s: it called %q", c.reply, asked)
		}
		for _, second := range []string{"Status: 500\n", "Status: 404\n{}", "<html>", c.reply} {
			absentOn := strings.Replace(c.read, "map: m", "map: m, absent_on: 404", 1)
			openAPIOf(t, replying(new([]string), c.reply, second), absentOn).wantFailure("R.l: page 2: ", "R.l", "7")
		}
	}
}

func TestAListWithSignsOfMorePagesFails(t *testing.T) {
	for _, reply := range []string{
		`"has_more":true`, `"hasMore":true`, `"next_cursor":"secret"`, `"nextPageToken":"secret"`, `"next_page":2`, `"meta":{"cursor":"secret"}`,
		`"pageInfo":{"hasNextPage":true}`, `"offset":"secret"`, `"done":false`, `"isLast":false`, `"IsTruncated":true`, `"total":3`,
		`"meta":{"pagination":{"total_pages":2}}`, `"@odata.count":3`, `"paging":{"next":{"after":"secret"}}`, `"limit":1`,
		"X-Total-Count: 3\n", "X-Next-Page: 2\n", "Content-Range: 0-0/3\n", "X-WP-TotalPages: 2\n",
	} {
		if strings.HasSuffix(reply, "\n") {
			reply += `[{"n":1}]`
		} else {
			reply = `{"data":[{"n":1}],` + reply + "}"
		}
		openAPIOf(t, replying(new([]string), reply), listRead).wantFailure("the list may have more pages", "R.l", "7")
	}
	openAPIOf(t, replying(new([]string), "[{},{}]"), listReadWith("&per_page=2", "")).wantFailure("exactly one page long", "R.l", "7")
	misspelt := listReadWith("", "next_page: {param: c, from: nxt}")
	openAPIOf(t, replying(new([]string), `{"data":[],"next_cursor":"x"}`), misspelt).wantFailure("the list may have more pages", "R.l", "7")
}

func TestNoOtherOriginIsCalled(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was called") }))
	defer other.Close()
	for _, next := range []string{other.URL, strings.TrimPrefix(other.URL, "http:"), "https://HOST/r", "http://secret@HOST/r"} {
		openAPIOf(t, replying(new([]string), `{"data":[],"next":"`+next+`"}`), listRead).wantFailure("on another host", "R.l", "7")
	}
	openAPIOf(t, replying(new([]string), "Status: 307\nLocation: "+other.URL+"\n"), listRead).wantFailure("no redirect", "R.l", "7")
}

func TestAnIDStaysAValueInAURL(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/v1/é/{id}/x", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer secret" && len(r.URL.Query()) == 1 && r.URL.Query().Get("of") == r.PathValue("id") {
			_, _ = fmt.Fprintf(w, `{"id":%q}`, r.PathValue("id"))
		}
	})
	s := openAPIOf(t, mux.ServeHTTP, `R: {get: "/é/{id}/x?of={id}", map: m, absent_on: 404}`)
	for _, key := range []string{"1; drop table", "../x", "a?b=c", "a&b=c", "a#b", "%2e%2e", "a+b c", "//x", `..\x`, "{id}", "é", "..."} {
		s.wantRows(fmt.Sprintf(`[{"id":%q}]`, key), "R", key)
	}
	for _, key := range []string{"", ".", ".."} {
		s.wantFailure("a path cannot hold", "R", key)
	}
}

func TestRetryAfterIsRespected(t *testing.T) {
	for _, refusal := range []string{
		"Status: 429\nRetry-After: 30\n",
		"Status: 503\nDate: Mon, 02 Mar 2026 10:00:00 GMT\nRetry-After: Mon, 02 Mar 2026 10:00:30 GMT\n",
	} {
		var asked []string
		s := openAPIOf(t, replying(&asked, refusal, "[]"), listRead, invoiceRead)
		now := time.Now()
		s.System.(*api).now = func() time.Time { return now }
		s.wantFailure("it cannot be reached", "R", "7")
		now = now.Add(29 * time.Second)
		s.wantFailure("no calls for another 1s", "R.l", "7")
		if len(asked) != 1 {
			t.Errorf("it called %q", asked)
		}
		now = now.Add(time.Second)
		s.wantRows("[]", "R.l", "7")
	}
}

func TestAnAPIThatHangsGetsOnlyItsConnections(t *testing.T) {
	var calls atomic.Int32
	s := openAPIOf(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		_, _ = io.WriteString(w, "[")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}, listRead)
	ctx, cancel := context.WithCancel(t.Context())
	failed := make(chan error)
	go func() {
		_, err := s.fetchOnce(ctx, "R.l", "1", "R.l", "2")
		failed <- err
	}()
	waitUntil(t, "both were called", func() bool { return calls.Load() == 2 })
	short, stop := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer stop()
	if _, err := s.fetchOnce(short, "R.l", "3"); !errors.Is(err, ErrUnreachable) || calls.Load() != 2 {
		t.Errorf("got %v after %d calls", err, calls.Load())
	}
	cancel()
	wantSafeError(t, <-failed, "cannot be reached")
}

func TestCheckOfAnAPI(t *testing.T) {
	for reply, want := range map[string]string{
		"Status: 404\n{}": "", `{"id":0}`: "", "Status: 400\n{}": "",
		"Status: 401\n": "sources.yaml:7:5: R: it answered 401",
		"<html>":        "sources.yaml:7:5: R: the answer is empty, or is not valid JSON",
		"Status: 301\n": "no redirect",
		"Status: 502\n": "cannot be reached",
		"Status: 404\nContent-Type: text/html\n<html>": "web page",
	} {
		if _, err := openAPIOf(t, replying(new([]string), reply), absentRead).Check(t.Context()); err != nil || want != "" {
			wantSafeError(t, err, cmp.Or(want, "no error"))
		}
	}
}

// Nothing here is dialled.
func TestCredentialsNeedTLSOutsideAPrivateNetwork(t *testing.T) {
	key := map[string]string{"X-Key": "secret"}
	for _, s := range []*Source{{URL: "http://203.0.113.7", Headers: key}, {URL: "http://u:secret@203.0.113.7"}, {URL: "http://[2001:db8::1]?key=secret"}} {
		s.Kind = HTTP
		_, err := Open(s, nil)
		wantSafeError(t, err, "use https://")
	}
	for _, s := range []*Source{{URL: "https://203.0.113.7", Headers: key}, {URL: "http://10.1.2.3", Headers: key}, {URL: "http://203.0.113.7"}} {
		s.Kind = HTTP
		if _, err := Open(s, nil); err != nil {
			t.Errorf("%s: %v", s.URL, err)
		}
	}
	if onlyPrivate("tcp", "203.0.113.7:80", nil) == nil || onlyPrivate("tcp", "[::1]:80", nil) != nil {
		t.Error("the address that a name resolves to is misjudged")
	}
}

func TestACertificateMustBeTrusted(t *testing.T) {
	server := httptest.NewUnstartedServer(replying(new([]string), "[]"))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	openSystem(t, "billing: {http: '"+server.URL+"', read: {"+listRead+"}}").wantFailure("certificate is not trusted", "R.l", "secret")
}
