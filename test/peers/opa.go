package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/valyala/fasthttp"

	"github.com/precept-graph/precept/test/internal/shop"
)

//go:embed refunds.rego
var regoPolicy string

// opaData keys everything by id, so that no rule searches.
func opaData(n int) ([]byte, error) {
	type object = map[string]any
	customers, orders := object{}, object{}
	for id := range shop.Customers(n) {
		c := shop.CustomerAt(id)
		customer := object{"country": c.Country}
		if c.MemberFor > 0 {
			customer["holds"] = object{"plus": object{"since": shop.DaysAgo(c.MemberFor).UnixNano()}}
		}
		customers[strconv.Itoa(id)] = customer
	}
	for id := range n {
		o := shop.OrderAt(id)
		orders[strconv.Itoa(id)] = object{
			"placed_by": strconv.Itoa(o.Customer), "final_sale": o.FinalSale, "total": shop.Total, "refunds": o.Refunds,
			"placed_at": shop.DaysAgo(o.Placed).UnixNano(), "delivered_on": shop.DaysAgo(o.Delivered).UnixNano(),
		}
	}
	return json.Marshal(object{"customers": customers, "orders": orders})
}

// embedOPA prepares the query over the read-optimised store, and hands it input that is parsed already.
func embedOPA(ctx context.Context, m *mix) (engine, error) {
	data, err := opaData(len(m.requests))
	if err != nil {
		return nil, err
	}
	store := inmem.NewFromReaderWithOpts(bytes.NewReader(data), inmem.OptReturnASTValuesOnRead(true))
	query, err := rego.New(rego.Query("data.refunds.decision"), rego.Module("refunds.rego", regoPolicy), rego.Store(store)).PrepareForEval(ctx)
	action, principal, order, cents := ast.StringTerm("action"), ast.StringTerm("principal"), ast.StringTerm("order"), ast.StringTerm("cents")
	never := topdown.NewCancel() // or each evaluation starts a goroutine to watch its context
	return func(i int) (verdict, error) {
		r, err := parseRefund(m.request(i))
		if err != nil {
			return 0, err
		}
		input := ast.NewObject(
			ast.Item(action, ast.StringTerm(r.Action)), ast.Item(principal, ast.StringTerm(r.Principal)),
			ast.Item(order, ast.StringTerm(r.Order)), ast.Item(cents, ast.IntNumberTerm(r.Cents)))
		results, err := query.Eval(ctx, rego.EvalParsedInput(input), rego.EvalMetrics(metrics.NoOp()), rego.EvalExternalCancel(never))
		if err != nil || len(results) != 1 {
			return 0, fmt.Errorf("OPA gave %v: %w", results, err)
		}
		decision, _ := results[0].Expressions[0].Value.(map[string]any)
		name, _ := decision["verdict"].(string)
		return verdictNamed(name), nil
	}, err
}

// startOPA starts `opa run` with no authentication and no access log. Given a file, it logs its decisions there.
func (b *bench) startOPA(ctx context.Context, m *mix, log string) (*subject, error) {
	policy, facts := filepath.Join(b.dir, "refunds.rego"), filepath.Join(b.dir, "data.json")
	data, err := opaData(b.orders)
	addresses, addressErr := freeAddresses(1)
	if err = cmp.Or(err, addressErr, os.WriteFile(facts, data, 0o600), os.WriteFile(policy, []byte(regoPolicy), 0o600)); err != nil {
		return nil, err
	}
	address := addresses[0]
	c, err := opaCall(address, m)
	if err != nil {
		return nil, err
	}
	s := newSubject("opa", nil, c)
	args := []string{"run", "--server", "--addr", address, "--skip-version-check", "--log-level", "error", "--optimize-store-for-read-speed", policy, facts}
	if log != "" {
		s.name, s.log = "opa_logging", log
		args = append(args, "--set", "decision_logs.plugin=file_logger", "--set", "plugins.file_logger.path="+log,
			"--set", "plugins.file_logger.max_size_mb=100000") // never rotated
	}
	if s.server, err = start(ctx, nil, b.opa, args...); err != nil {
		return nil, err
	}
	return s, s.server.awaitHealth(ctx, "http://"+address+"/health")
}

// opaCall posts bodies that are encoded beforehand, and only searches the answer for its verdict.
func opaCall(address string, m *mix) (call, error) {
	client := &fasthttp.HostClient{Addr: address, MaxConns: 1000, MaxConnWaitTimeout: time.Minute, MaxIdleConnDuration: time.Hour}
	bodies, uri := make([][]byte, len(m.requests)), "http://"+address+"/v1/data/refunds/decision"
	for i, r := range m.requests {
		input, err := parseRefund(r)
		if err != nil {
			return nil, err
		}
		if bodies[i], err = json.Marshal(map[string]refund{"input": input}); err != nil {
			return nil, err
		}
	}
	return func(i int) error {
		req, res := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
		defer fasthttp.ReleaseRequest(req)
		defer fasthttp.ReleaseResponse(res)
		req.Header.SetMethod(fasthttp.MethodPost)
		req.Header.SetContentType("application/json")
		req.SetRequestURI(uri)
		req.SetBodyRaw(bodies[i%len(bodies)])
		if err := client.Do(req, res); err != nil {
			return err
		}
		_, rest, found := bytes.Cut(res.Body(), []byte(`"verdict":"`))
		if !found {
			return fmt.Errorf("OPA answered %d %s", res.StatusCode(), res.Body())
		}
		name, _, _ := bytes.Cut(rest, []byte(`"`))
		return m.check("OPA's server", i, verdictNamed(string(name)))
	}, nil
}
