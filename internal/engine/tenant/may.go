package tenant

import storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"

// May reports whether some roles cover a method, such as "LoadPack". It tells what is worth
// offering a caller; only [Tenant.Authorize] lets a call through.
func May(roles []string, method string) bool {
	return (&Caller{Token: &storedv1.Token{Roles: roles}}).Is(rolesFor(method)...)
}
