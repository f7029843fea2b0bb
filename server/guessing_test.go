package server_test

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server"
)

func TestWrongTokensAreSlowedAtEveryEntryPointAndGoodOnesNever(t *testing.T) {
	ours, _ := twoShops(t)
	good := ours.grant(&v1.Grant{Name: "ann", Roles: []string{"admin"}})
	pauses := make(chan time.Duration, 1000)
	c := serveWith(t, server.Options{Pause: func(_ context.Context, d time.Duration) { pauses <- d }}, ours.Tenant)
	byHTTP := func(method, path string) func(string) {
		return func(token string) { c.send(method, path, "{}", "Bearer "+token) }
	}
	entryPoints := map[string]func(token string){
		"gRPC":    func(token string) { _, _ = v1.NewAccessServiceClient(c.conn).WhoAmI(c.as(token), &v1.WhoAmIRequest{}) },
		"HTTP":    byHTTP(http.MethodPost, "/precept.v1.AccessService/WhoAmI"),
		"events":  byHTTP(http.MethodPost, "/events/orders"),
		"AuthZEN": byHTTP(http.MethodPost, "/access/v1/evaluation"),
		"metrics": byHTTP(http.MethodGet, "/metrics"),
		"console": func(token string) {
			if res, err := c.http.PostForm("http://"+c.address+"/console/sign-in", url.Values{"token": {token}}); err == nil {
				_ = res.Body.Close()
			}
		},
	}
	entryPoints["gRPC"]("a slip")
	if len(pauses) > 0 {
		t.Errorf("one slip was held for %v", <-pauses)
	}
	for range 60 {
		entryPoints["gRPC"]("a guess")
	}
	for name, try := range entryPoints {
		before := len(pauses)
		try(good)
		afterGood := len(pauses)
		try("a guess")
		if afterGood != before || len(pauses) != before+1 {
			t.Errorf("%s: a good token got %d pauses, and a wrong one %d", name, afterGood-before, len(pauses)-afterGood)
		}
	}
}

// exposedListener is a listener on loopback that says that it is on every interface.
type exposedListener struct{ net.Listener }

func (l exposedListener) Addr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4zero, Port: l.Listener.Addr().(*net.TCPAddr).Port}
}

func TestAnExposedPortTakesNoGuessableTokenFromAnEarlierStart(t *testing.T) {
	ours, _ := twoShops(t)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	c := serveOn(t, exposedListener{l}, server.Options{}, ours.Tenant)
	for token, want := range map[string]codes.Code{"a": codes.Unauthenticated, "aaaaaaaaaaaaaaaaaaaaaaaa": codes.Unauthenticated, "3f9c1e7a40b2d865": codes.OK} {
		if _, err := ours.EnsureAdmin(t.Context(), token); err != nil {
			t.Fatal(err)
		} else if _, err := v1.NewAccessServiceClient(c.conn).WhoAmI(c.as(token), &v1.WhoAmIRequest{}); status.Code(err) != want {
			t.Errorf("the token %q: %v", token, err)
		}
	}
}
