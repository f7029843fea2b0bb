package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	effectv1 "github.com/cerbos/cerbos/api/genpb/cerbos/effect/v1"
	enginev1 "github.com/cerbos/cerbos/api/genpb/cerbos/engine/v1"
	requestv1 "github.com/cerbos/cerbos/api/genpb/cerbos/request/v1"
	responsev1 "github.com/cerbos/cerbos/api/genpb/cerbos/response/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/test/internal/shop"
)

//go:embed refunds.cerbos.yaml
var cerbosPolicy []byte

// cerbosConfig leaves on nothing but the decision log. The local backend takes less processor time than a file.
const cerbosConfig = `
server: {grpcListenAddr: %q, httpListenAddr: %q, metricsEnabled: false}
storage: {driver: disk, disk: {directory: %q, watchForChanges: false}}
schema: {enforcement: none}
telemetry: {disabled: true}
audit: {enabled: true, accessLogsEnabled: false, decisionLogsEnabled: true, backend: local, local: {storagePath: %q}}
`

// startCerbos starts `cerbos server` with its decision log, and returns once it answers.
func (b *bench) startCerbos(ctx context.Context, m *mix) (*subject, error) {
	policies, config, log := filepath.Join(b.dir, "cerbos"), filepath.Join(b.dir, "cerbos.yaml"), filepath.Join(b.dir, "cerbos-log")
	addresses, err := freeAddresses(2)
	requests, requestsErr := cerbosRequests(m)
	if err = cmp.Or(err, requestsErr); err != nil {
		return nil, err
	}
	if err := cmp.Or(os.Mkdir(policies, 0o700), os.WriteFile(filepath.Join(policies, "refunds.yaml"), cerbosPolicy, 0o600),
		os.WriteFile(config, fmt.Appendf(nil, cerbosConfig, addresses[0], addresses[1], policies, log), 0o600)); err != nil {
		return nil, err
	}
	p, err := start(ctx, []string{"CERBOS_NO_TELEMETRY=1"}, b.cerbos, "server", "--config", config, "--log-level", "error")
	if err != nil {
		return nil, err
	}
	if err := p.awaitHealth(ctx, "http://"+addresses[1]+"/_cerbos/health"); err != nil {
		return nil, err
	}
	if err := p.dial(addresses[0]); err != nil {
		return nil, err
	}
	s := newSubject("cerbos", p, func(i int) error {
		got, err := askCerbos(ctx, p.conn, requests[i%len(requests)])
		if err != nil {
			return err
		}
		return m.check("Cerbos", i, got)
	})
	s.log = log
	return s, nil
}

func askCerbos(ctx context.Context, conn *grpc.ClientConn, encoded []byte) (verdict, error) {
	req, res := &emptypb.Empty{}, &responsev1.CheckResourcesResponse{}
	req.ProtoReflect().SetUnknown(encoded) // sent as it is
	if err := conn.Invoke(ctx, "/cerbos.svc.v1.CerbosService/CheckResources", req, res); err != nil {
		return 0, err
	}
	for _, result := range res.GetResults() {
		switch effect, outputs := result.GetActions()[shop.Action], result.GetOutputs(); {
		case effect == effectv1.Effect_EFFECT_DENY:
			return preceptv1.Verdict_VERDICT_DENY, nil
		case effect == effectv1.Effect_EFFECT_ALLOW && len(outputs) == 1:
			return verdictNamed(outputs[0].GetVal().GetStringValue()), nil
		}
	}
	return 0, fmt.Errorf("the answer of Cerbos has no verdict: %v", res)
}

// cerbosRequests encodes each request with the facts that it needs, since Cerbos holds no data.
func cerbosRequests(m *mix) ([][]byte, error) {
	encoded := make([][]byte, len(m.requests))
	for i, request := range m.requests {
		r, err := parseRefund(request)
		id, idErr := strconv.Atoi(r.Order)
		facts, factsErr := structpb.NewStruct(cerbosAttributes(shop.OrderAt(id), r.Cents))
		if err = cmp.Or(err, idErr, factsErr); err != nil {
			return nil, err
		}
		check := &requestv1.CheckResourcesRequest{
			Principal: &enginev1.Principal{Id: r.Principal, Roles: []string{"customer"}},
			Resources: []*requestv1.CheckResourcesRequest_ResourceEntry{
				{Actions: []string{r.Action}, Resource: &enginev1.Resource{Kind: "order", Id: r.Order, Attr: facts.GetFields()}},
			},
		}
		if encoded[i], err = check.MarshalVT(); err != nil {
			return nil, err
		}
	}
	return encoded, nil
}

func cerbosAttributes(o shop.Order, cents int) map[string]any {
	c := shop.CustomerAt(o.Customer)
	attributes := map[string]any{
		"cents": cents, "placed_by": strconv.Itoa(o.Customer), "country": c.Country,
		"final_sale": o.FinalSale, "total": shop.Total, "refunded": o.Refunded(),
		"placed_at": shop.DaysAgo(o.Placed).Unix(), "delivered_on": shop.DaysAgo(o.Delivered).Unix(),
	}
	if c.MemberFor > 0 {
		attributes["member_since"] = shop.DaysAgo(c.MemberFor).Unix()
	}
	return attributes
}
