package tenanttest

import (
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Resume lifts the tenant's stop, such as the one that a restore leaves.
func (tt *Tenant) Resume() *Tenant {
	tt.t.Helper()
	if _, err := tt.SetSwitch(tt.t.Context(), tenant.Admin(), &preceptv1.SetSwitchRequest{Switch: &preceptv1.Switch{Kind: "tenant"}}); err != nil {
		tt.t.Fatal(err)
	}
	return tt
}
