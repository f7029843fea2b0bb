package tenant

import (
	"context"
	"reflect"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/engine/access"
)

// methods is the one list of the API's RPCs. Each line gives the method that answers it, its traits, and the
// roles that may call it beside the admin. An RPC of the proto files that has no line here is not served.
var methods = byName(
	rpc((*Tenant).ValidateAction, rechecksCaller|openAfterRestore, access.Agent),
	rpc((*Tenant).ValidateActions, rechecksCaller|openAfterRestore, access.Agent),
	rpc((*Tenant).ValidatePlan, rechecksCaller|openAfterRestore, access.Agent),
	rpc((*Tenant).ListOptions, Bulk, access.Agent, access.Analyst),
	rpc((*Tenant).Redeem, rechecksCaller|openAfterRestore, access.Executor),
	rpc((*Tenant).ReportOutcome, rechecksCaller, access.Executor, access.Reviewer, access.Agent), // an agent only for its sandbox

	rpc((*Tenant).UploadChunk, plain, access.Ingester, access.Author),
	rpc((*Tenant).LoadFacts, Bulk, access.Ingester),
	rpc((*Tenant).GetLoadProgress, plain, access.Ingester),
	rpc((*Tenant).LoadEvent, plain, access.Ingester),
	rpc((*Tenant).GetNodeHistory, Bulk, access.Analyst),

	rpc((*Tenant).LoadPack, Bulk, access.Author),
	rpc((*Tenant).ListPolicies, plain, access.Author, access.Analyst),
	rpc((*Tenant).DiffPolicy, plain, access.Author, access.Analyst),
	rpc((*Tenant).DescribeSchema, plain, access.Author, access.Analyst),
	rpc((*Tenant).CheckDraft, Bulk, access.Author, access.Analyst),
	rpc((*Tenant).ProposeDraft, Bulk, access.Author),
	rpc((*Tenant).SetPolicyApproval, plain),
	rpc((*Tenant).AnswerProposal, openAfterRestore, access.Author),

	rpc((*Tenant).GetDecision, plain, access.Agent, access.Reviewer, access.Analyst),
	rpc((*Tenant).ListDecisions, Bulk, access.Analyst),
	rpc((*Tenant).ListUnsettled, Bulk, access.Analyst),
	rpc((*Tenant).ReplayDecision, plain, access.Analyst),
	rpc((*Tenant).VerifyLog, Bulk, access.Analyst),
	rpc((*Tenant).ExportRecords, Bulk),
	rpc((*Tenant).ListChanges, Bulk, access.Analyst),
	rpc((*Tenant).ListLooks, Bulk),
	rpc((*Tenant).GetBlastRadius, Bulk, access.Analyst),

	rpc((*Tenant).ListReviews, Bulk, access.Reviewer, access.Analyst),
	rpc((*Tenant).GetReview, plain, access.Agent, access.Confirmer, access.Reviewer, access.Analyst),
	rpc((*Tenant).AnswerReview, plain, access.Reviewer),
	rpc((*Tenant).ConfirmReview, plain, access.Confirmer), // and not the admin

	rpc((*Tenant).CreateGrant, plain),
	rpc((*Tenant).CreateTaskCredential, plain, access.Agent),
	rpc((*Tenant).RevokeGrant, Urgent, access.Agent),
	rpc((*Tenant).StartSession, Urgent, access.RolesWithSessions()...),
	rpc((*Tenant).EndSession, openAfterRestore, access.RolesWithSessions()...),
	rpc((*Tenant).GetAccess, Urgent),
	rpc((*Tenant).WhoAmI, Urgent|openAfterRestore, access.Roles()...),
	rpc((*Tenant).SetMode, plain),
	rpc((*Tenant).SetSwitch, Urgent),
	rpc((*Tenant).SetIssuer, plain),
	rpc((*Tenant).SetWebhook, plain),
	rpc((*Tenant).GetKeys, openAfterRestore, access.Roles()...),
	rpc((*Tenant).RotateKeys, plain),

	rpc((*Tenant).Backtest, Bulk, access.Author, access.Analyst),
	rpc((*Tenant).LookBack, Bulk, access.Analyst),
	rpc((*Tenant).ExplainDecision, plain, access.Reviewer, access.Analyst),
	rpc((*Tenant).GetOverview, plain, access.Analyst),
	rpc((*Tenant).FindNodes, plain, access.Analyst),
	rpc((*Tenant).ListNames, plain, access.Analyst),

	rpc((*Tenant).GetCheckpoint, plain, access.Analyst),
	rpc((*Tenant).ExportDecision, Bulk, access.Analyst),
	rpc((*Tenant).Erase, Bulk),
	rpc((*Tenant).SetRetention, Bulk),
	rpc((*Tenant).GetRetention, plain, access.Analyst),

	Method{Name: "ReadMetrics", roles: []string{access.Analyst}}, // GET /metrics, which is no RPC
)

// A Trait is a way in which calls of a method are treated specially. Traits combine with |.
type Trait uint8

const (
	// Bulk marks a method that reads or writes many records. The server reserves more memory for it.
	Bulk Trait = 1 << iota
	// Urgent marks a method that an admin needs to stop a flood, from the console too.
	// The server admits an admin's call of it from a budget of its own.
	Urgent
	// rechecksCaller marks a method that checks its caller again under the log's lock,
	// so that [Tenant.Authorize] need not catch up with the log first.
	rechecksCaller
	// openAfterRestore marks a method that a backup's tokens may call before the tenant is resumed. With
	// these an agent learns that it is stopped, and a second person approves what is proposed again.
	openAfterRestore

	plain Trait = 0
)

// A Method is one RPC of the API.
type Method struct {
	Name       string // such as "LoadPack"
	NewRequest func() proto.Message

	traits Trait
	roles  []string
	call   func(*Tenant, context.Context, *Caller, proto.Message) (proto.Message, error)
}

// rpc describes the RPC that a method of Tenant answers. Its name is that of its request's type, less "Request".
func rpc[Req, Res any](answer func(*Tenant, context.Context, *Caller, *Req) (*Res, error), traits Trait, roles ...string) Method {
	return Method{
		Name:       strings.TrimSuffix(reflect.TypeFor[Req]().Name(), "Request"),
		NewRequest: func() proto.Message { return any(new(Req)).(proto.Message) },
		traits:     traits,
		roles:      roles,
		call: func(t *Tenant, ctx context.Context, caller *Caller, req proto.Message) (proto.Message, error) {
			res, err := answer(t, ctx, caller, any(req).(*Req))
			return any(res).(proto.Message), err
		},
	}
}

func byName(list ...Method) map[string]Method {
	named := map[string]Method{}
	for _, m := range list {
		named[m.Name] = m
	}
	return named
}

// FindMethod returns the method of a name such as "LoadPack".
func FindMethod(name string) (_ Method, found bool) {
	m, found := methods[name]
	return m, found
}

// Is reports whether the method has a trait.
func (m Method) Is(trait Trait) bool { return m.traits&trait != 0 }
