package server

import (
	"net/http"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// keysPath, with a tenant's name after it, gives its public keys. JWT libraries fetch them with no token.
const keysPath = "/jwks/"

func (s *server) serveKeys(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(s.tenants, func(t Tenant) bool { return t.Name() == strings.TrimPrefix(r.URL.Path, keysPath) })
	if i < 0 {
		writeStatus(w, http.StatusNotFound, status.New(codes.NotFound, "there is no such tenant; ask for "+keysPath+"TENANT"))
		return
	}
	res, err := s.unlessDraining(keysPath, func() (any, error) {
		getKeys := s.routes[preceptv1.AccessService_GetKeys_FullMethodName].method
		return s.tenants[i].Call(r.Context(), nil, getKeys, getKeys.NewRequest())
	})
	if err != nil { // its cause is not for an anonymous caller
		writeStatus(w, http.StatusServiceUnavailable, status.New(codes.Unavailable, "the keys cannot be read now; try again"))
		return
	}
	writeJSON(w, http.StatusOK, []byte(res.(*preceptv1.GetKeysResponse).GetJwksJson()))
}
