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

func TestWrongTokensAreSlowedAtEveryDoorAndGoodOnesNever(t *testing.T) {
	ours, _ := twoShops(t)
	good, pauses := ours.grant(&v1.Grant{Name: "ann", Roles: []string{"admin"}}), make(chan time.Duration, 1000)
	c := serveWith(t, server.Options{Pause: func(_ context.Context, d time.Duration) { pauses <- d }}, ours.Tenant)
	byHTTP := func(method, path string) func(string) {
		return func(token string) { c.send(method, path, "{}", "Bearer "+token) }
	}
	doors := map[string]func(token string){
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
	doors["gRPC"]("a slip")
	if len(pauses) > 0 {
		t.Errorf("one slip was held for %v", <-pauses)
	}
	for range 60 {
		doors["gRPC"]("a guess")
	}
	for name, knock := range doors {
		before := len(pauses)
		knock(good)
		afterGood := len(pauses)
		knock("a guess")
		if afterGood != before || len(pauses) != before+1 {
			t.Errorf("%s: a good token got %d pauses, and a wrong one %d", name, afterGood-before, len(pauses)-afterGood)
		}
	}
}

// outward is a listener on loopback that says that it is on every interface.
type outward struct{ net.Listener }

func (l outward) Addr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4zero, Port: l.Listener.Addr().(*net.TCPAddr).Port}
}

func TestAnExposedPortTakesNoGuessableTokenFromAnEarlierStart(t *testing.T) {
	ours, _ := twoShops(t)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	c := serveOn(t, outward{l}, server.Options{}, ours.Tenant)
	for token, want := range map[string]codes.Code{"a": codes.Unauthenticated, "aaaaaaaaaaaaaaaaaaaaaaaa": codes.Unauthenticated, "3f9c1e7a40b2d865": codes.OK} {
		if _, err := ours.EnsureAdmin(t.Context(), token); err != nil {
			t.Fatal(err)
		} else if _, err := v1.NewAccessServiceClient(c.conn).WhoAmI(c.as(token), &v1.WhoAmIRequest{}); status.Code(err) != want {
			t.Errorf("the token %q: %v", token, err)
		}
	}
}
