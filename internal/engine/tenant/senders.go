package tenant

import (
	"context"
	"errors"
	"net/http"

	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/tenant/signature"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A Sender is a source that posts events for one map. Its signature takes the place of a token.
type Sender struct {
	Map, Source string
	// Caller may assert the source's facts, and nothing else. No grant can have its name.
	Caller *Caller

	tenant   *Tenant
	place    *storedv1.Place
	verifier *signature.Verifier
}

// newSenders returns a sender for each entry under the sources' "events".
func (t *Tenant) newSenders(sources []*live.Source) (senders []*Sender, _ error) {
	var problems input.Problems
	for _, source := range sources {
		caller := &Caller{Token: &storedv1.Token{Name: "source:" + source.Name, Roles: []string{access.Ingester}, Sources: []string{source.Name}}}
		for _, e := range source.Events {
			verifier, err := signature.New(e.Signature, e.Secret)
			if err != nil {
				problems.Errorf(e.Map.GetPlace(), "%v", err)
			}
			senders = append(senders, &Sender{
				Map: e.Map.GetText(), Source: source.Name, Caller: caller, tenant: t, place: e.Map.GetPlace(), verifier: verifier,
			})
		}
	}
	return senders, problems.Err()
}

// Senders returns those who may post signed events to the tenant.
func (t *Tenant) Senders() []*Sender { return t.senders }

// CheckSenders fails if some sender's events could never load, or could be taken for another's. Call it once the packs are loaded.
func CheckSenders(ctx context.Context, tenants ...*Tenant) error {
	var problems input.Problems
	var earlier []*Sender
	for _, t := range tenants {
		for _, s := range t.senders {
			err := s.check(ctx)
			if _, isMistake := errors.AsType[*input.Error](err); isMistake {
				problems.Errorf(s.place, "%v", err)
			} else if err != nil {
				return err
			}
			for _, other := range earlier {
				if other.Map == s.Map && other.verifier.SharesSecret(s.verifier) {
					problems.Errorf(s.place, "the source %s of the tenant %s has the same map and secret, so an event could be either's; give each its own secret",
						other.Source, other.tenant.Name())
				}
			}
			earlier = append(earlier, s)
		}
	}
	return problems.Err()
}

func (s *Sender) check(ctx context.Context) error {
	c, err := s.tenant.eventConversion(ctx, s.Map, s.Source)
	if err != nil {
		return err
	}
	in := s.tenant.graph.Head().Definitions().Schema
	switch {
	case c.MissingSchema(in) != nil:
		return input.Errorf("the map %s would add to the schema, which no event may; load the pack that `precept init DIR --map %[1]s` gives", s.Map)
	case in.Sources[s.Source] == nil:
		return input.Errorf("the schema has no source %s%s", input.Quote(s.Source), input.HintFromKeys(s.Source, in.Sources))
	}
	return c.CheckSchema(in)
}

// Verify reports whether the sender signed a body. If it did so at the wrong time, there is an error too.
func (s *Sender) Verify(h http.Header, body []byte) (bool, error) {
	return s.verifier.Verify(h, body, s.tenant.ledger.Now().Time())
}

// SignsTime reports whether a request that verifies must have been signed lately.
func (s *Sender) SignsTime() bool { return s.verifier.HasTime() }

// Load loads a body that has passed [Sender.Verify]. Only the body counts, since not every signature covers the headers.
func (s *Sender) Load(ctx context.Context, body []byte) (*preceptv1.LoadEventResponse, error) {
	req := &preceptv1.LoadEventRequest{Map: s.Map, Source: s.Source, PayloadJson: string(body)}
	return s.tenant.loadEvent(ctx, s.Caller, req, s.verifier.Fingerprint(s.Source+"/"+s.Map, body))
}
