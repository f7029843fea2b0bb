package cases

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/internal/input"
	"github.com/precept-graph/precept/internal/tenant"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	verdictPrefix = "VERDICT_"
	codePrefix    = "REASON_CODE_"
)

// A step is one request, and the answer that it should get.
type step struct {
	place   *storedv1.Place
	request *preceptv1.ValidateActionRequest
	verdict string   // ALLOW, DENY or REVIEW
	reasons []string // each a "policy#rule", a policy or a code
}

func (s step) ask(ctx context.Context, t *tenant.Tenant) (*preceptv1.ValidateActionResponse, error) {
	res, err := t.ValidateAction(ctx, tenant.Admin(), s.request)
	if e, ok := errors.AsType[*input.Error](err); ok {
		return nil, input.At(s.place, "%s", e.Message)
	}
	return res, err
}

// judge says how an answer differs from the one expected, or returns "".
func (s step) judge(res *preceptv1.ValidateActionResponse) string {
	verdict := strings.TrimPrefix(res.GetVerdict().String(), verdictPrefix)
	missing := slices.DeleteFunc(slices.Clone(s.reasons), func(name string) bool {
		return slices.ContainsFunc(res.GetReasons(), func(r *preceptv1.Reason) bool { return names(name, r) })
	})
	switch {
	case verdict != s.verdict:
		return fmt.Sprintf("expected %s, got %s%s", s.verdict, verdict, describe(res.GetReasons()))
	case len(missing) > 0:
		return fmt.Sprintf("expected %s among the reasons, got %s%s", strings.Join(missing, " and "), verdict, describe(res.GetReasons()))
	}
	return ""
}

// names reports whether a name is that of a reason's rule, its policy or its code.
func names(name string, r *preceptv1.Reason) bool {
	policy, _, _ := strings.Cut(r.GetRule(), "#")
	return name == r.GetRule() || name == policy || codePrefix+strings.TrimPrefix(name, codePrefix) == r.GetCode().String()
}

func describe(reasons []*preceptv1.Reason) string {
	var b strings.Builder
	for _, r := range reasons {
		name := r.GetRule()
		if name == "" {
			name = strings.TrimPrefix(r.GetCode().String(), codePrefix)
		}
		fmt.Fprintf(&b, " [%s: %s]", name, r.GetMessage())
	}
	return b.String()
}
