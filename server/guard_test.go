package server_test

import (
	"context"
	"net/http"
	"path"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server"
)

// apiMethods returns the path of every method in the proto files.
func apiMethods(t *testing.T) (paths []string) {
	protoregistry.GlobalFiles.RangeFilesByPackage("precept.v1", func(f protoreflect.FileDescriptor) bool {
		for i := range f.Services().Len() {
			s := f.Services().Get(i)
			for j := range s.Methods().Len() {
				paths = append(paths, "/"+string(s.FullName())+"/"+string(s.Methods().Get(j).Name()))
			}
		}
		return true
	})
	if len(paths) == 0 {
		t.Fatal("the API has no methods")
	}
	return paths
}

func TestEveryRPCIsInTheTable(t *testing.T) {
	for _, method := range apiMethods(t) {
		if _, found := tenant.FindMethod(path.Base(method)); !found {
			t.Errorf("%s is not served; give it a line in internal/engine/tenant/methods.go", method)
		}
	}
}

func TestEveryMethodNeedsAToken(t *testing.T) {
	c := serve(t, newTenant(t, "a", "10"))
	for _, path := range apiMethods(t) {
		for _, header := range [][]string{nil, {""}, {"Bearer"}, {"Bearer b"}, {"Bearer A"}, {"a"}, {"Basic a"}, {"Bearer a", "Bearer b"}} {
			ctx := metadata.NewOutgoingContext(t.Context(), metadata.MD{"authorization": header})
			if err := c.conn.Invoke(ctx, path, &emptypb.Empty{}, &emptypb.Empty{}); status.Code(err) != codes.Unauthenticated {
				t.Errorf("gRPC %s with %q: got %v", path, header, err)
			}
			if code, body := c.send(http.MethodPost, path, "{}", header...); code != http.StatusUnauthorized || !strings.Contains(body, `"code":"UNAUTHENTICATED"`) {
				t.Errorf("HTTP %s with %q: got %d %s", path, header, code, body)
			}
		}
		if strings.HasSuffix(path, "/ConfirmReview") { // the one method that is not an admin's
			continue
		}
		// With the token, an empty request reaches the tenant.
		switch err := c.conn.Invoke(c.as("a"), path, &emptypb.Empty{}, &emptypb.Empty{}); status.Code(err) {
		case codes.OK, codes.InvalidArgument, codes.NotFound:
		default:
			t.Errorf("gRPC %s with the token: got %v", path, err)
		}
		if code, body := c.send(http.MethodPost, path, "", "bearer a"); code != http.StatusOK && !strings.Contains(body, "INVALID_ARGUMENT") && !strings.Contains(body, "NOT_FOUND") {
			t.Errorf("HTTP %s with the token: got %d %s", path, code, body)
		}
	}
}

func TestTenantsStayApart(t *testing.T) {
	c := serve(t, newTenant(t, "a", "10"), newTenant(t, "b", "100"))
	audit := preceptv1.NewAuditServiceClient(c.conn)
	for _, one := range []struct {
		token, other string
		want         preceptv1.Verdict
	}{{"a", "b", tenanttest.Deny}, {"b", "a", tenanttest.Allow}} {
		res, err := c.ValidateAction(c.as(one.token), grant("50"))
		if err != nil || res.GetVerdict() != one.want {
			t.Fatalf("tenant %s: got %v, %v; want %s", one.token, res, err, one.want)
		}
		if _, err := audit.GetDecision(c.as(one.other), &preceptv1.GetDecisionRequest{DecisionId: res.GetDecisionId()}); status.Code(err) != codes.NotFound {
			t.Errorf("tenant %s asked for a decision of %s: got %v", one.other, one.token, err)
		}
		if list, err := audit.ListDecisions(c.as(one.token), &preceptv1.ListDecisionsRequest{}); err != nil || len(list.GetDecisions()) != 1 {
			t.Errorf("tenant %s lists %v, %v; want its one decision", one.token, list, err)
		}
	}
}

func TestATokenOfTwoTenantsPicksNeither(t *testing.T) {
	c := serve(t, newTenant(t, "a", "10"), newTenant(t, "a", "100"))
	c.expect(validateAction, `{"action":"grant","args":{"points":1}}`, http.StatusUnauthorized, "two tenants")
}

type panicking struct{ server.Tenant }

func (p panicking) Call(ctx context.Context, caller *tenant.Caller, m tenant.Method, req proto.Message) (proto.Message, error) {
	if m.Name == "ValidateAction" {
		panic("a secret")
	}
	return p.Tenant.Call(ctx, caller, m, req)
}

func TestAPanicIsAnInternalError(t *testing.T) {
	c := serve(t, panicking{newTenant(t, "a", "10")})
	if _, err := c.ValidateAction(c.as("a"), grant("1")); status.Code(err) != codes.Internal || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v, want Internal without the panic's text", err)
	}
	c.expect(validateAction, `{}`, http.StatusInternalServerError, `"code":"INTERNAL"`)
	c.expect(preceptv1.AuditService_VerifyLog_FullMethodName, `{}`, http.StatusOK, `"head"`)
}
