package main

import (
	_ "embed"
	"fmt"
	"strconv"
	"time"

	"github.com/cedar-policy/cedar-go"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/test/internal/shop"
)

//go:embed refunds.cedar
var cedarPolicies []byte

func cedarEntities(orders int) cedar.EntityMap {
	entities := cedar.EntityMap{}
	uid := func(typ cedar.EntityType, id int) cedar.EntityUID {
		return cedar.NewEntityUID(typ, cedar.String(strconv.Itoa(id)))
	}
	add := func(uid cedar.EntityUID, attributes cedar.RecordMap) {
		entities[uid] = cedar.Entity{UID: uid, Attributes: cedar.NewRecord(attributes)}
	}
	for id := range shop.Customers(orders) {
		c := shop.CustomerAt(id)
		attributes := cedar.RecordMap{"country": cedar.String(c.Country)}
		if c.MemberFor > 0 {
			attributes["plus_since"] = cedar.NewDatetime(shop.DaysAgo(c.MemberFor))
		}
		add(uid("Customer", id), attributes)
	}
	for id := range orders {
		o := shop.OrderAt(id)
		add(uid("Order", id), cedar.RecordMap{
			"placed_by": uid("Customer", o.Customer), "final_sale": cedar.Boolean(o.FinalSale),
			"placed_at": cedar.NewDatetime(shop.DaysAgo(o.Placed)), "delivered_on": cedar.NewDatetime(shop.DaysAgo(o.Delivered)),
			"total": cedar.Long(shop.Total), "refunded": cedar.Long(o.Refunded()),
		})
	}
	return entities
}

// embedCedar gives REVIEW where the one policy that forbids is annotated so.
func embedCedar(m *mix) (engine, error) {
	policies, err := cedar.NewPolicySetFromBytes("refunds.cedar", cedarPolicies)
	if err != nil {
		return nil, err
	}
	entities, reviews := cedarEntities(len(m.requests)), map[cedar.PolicyID]bool{}
	for id, p := range policies.All() {
		reviews[id] = p.Annotations()["verdict"] == "review"
	}
	return func(i int) (verdict, error) {
		r, err := parseRefund(m.request(i))
		if err != nil {
			return 0, err
		}
		decision, why := cedar.Authorize(policies, entities, cedar.Request{
			Principal: cedar.NewEntityUID("Customer", cedar.String(r.Principal)),
			Action:    cedar.NewEntityUID("Action", cedar.String(r.Action)),
			Resource:  cedar.NewEntityUID("Order", cedar.String(r.Order)),
			Context:   cedar.NewRecord(cedar.RecordMap{"cents": cedar.Long(r.Cents), "now": cedar.NewDatetime(time.Now())}),
		})
		switch {
		case len(why.Errors) > 0:
			return 0, fmt.Errorf("cedar-go: %v", why.Errors)
		case decision == cedar.Allow:
			return preceptv1.Verdict_VERDICT_ALLOW, nil
		case len(why.Reasons) == 1 && reviews[why.Reasons[0].PolicyID]:
			return preceptv1.Verdict_VERDICT_REVIEW, nil
		}
		return preceptv1.Verdict_VERDICT_DENY, nil
	}, nil
}
