package console

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/base/input"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

var authorRoutes = append([]route{
	{"GET /console/policies", "ListPolicies", (*handler).policies},
	{"GET /console/policies/{name}", "ListPolicies", (*handler).policy},
	{"GET /console/proposals/{id}", "ListPolicies", (*handler).proposal},
	{"POST /console/proposals/{id}", "AnswerProposal", withForm(maxForm, (*handler).answerProposal)},
	{"GET /console/backtest", "Backtest", (*handler).backtest},
	{"POST /console/backtest", "Backtest", withForm(maxDraft, (*handler).submitDraft)},
	{"GET /console/look-back", "LookBack", (*handler).lookBack},
}, editorRoutes...)

// A policy is its versions, the highest first, with the one to show.
type policy struct {
	*v1.PolicyVersion
	Versions []*v1.PolicyVersion
}

// byPolicy gathers versions. Each policy shows the one in force, or else its highest.
func byPolicy(versions []*v1.PolicyVersion) (all []policy) {
	for _, version := range versions {
		if len(all) == 0 || all[len(all)-1].GetPolicy() != version.GetPolicy() {
			all = append(all, policy{PolicyVersion: version})
		}
		p := &all[len(all)-1]
		p.Versions = append(p.Versions, version)
		if version.GetStanding() == "in force" {
			p.PolicyVersion = version
		}
	}
	return all
}

type policiesPage struct {
	*v1.ListPoliciesResponse
	Policies []policy
}

func (h *handler) policies() error {
	res, err := h.api.ListPolicies(h.ctx, &v1.ListPoliciesRequest{})
	if err != nil {
		return err
	}
	return h.show(page{template: "policies", Title: "Policies", Section: "policies", Data: policiesPage{res, byPolicy(res.GetVersions())}})
}

// findPolicy returns a policy that shows some version. Zero is the one in force.
func findPolicy(list *v1.ListPoliciesResponse, name string, version uint32) (policy, error) {
	for _, p := range byPolicy(list.GetVersions()) {
		if p.GetPolicy() != name {
			continue
		}
		i := slices.IndexFunc(p.Versions, func(o *v1.PolicyVersion) bool { return o.GetVersion() == cmp.Or(version, p.GetVersion()) })
		if i < 0 {
			return p, status.Errorf(codes.NotFound, "The policy %s has no version %d.", input.Quote(name), version)
		}
		return policy{p.Versions[i], p.Versions}, nil
	}
	return policy{}, status.Errorf(codes.NotFound, "There is no policy %s.", input.Quote(name))
}

type policyPage struct {
	policy
	Diff optional[*v1.DiffPolicyResponse]
}

func (h *handler) policy() error {
	in := parameters{Values: h.query}
	version, from := uint32(in.number("version", 32)), uint32(in.number("from", 32))
	list, err := h.api.ListPolicies(h.ctx, &v1.ListPoliciesRequest{})
	if err = cmp.Or(in.err, err); err != nil {
		return err
	}
	var p policyPage
	if p.policy, err = findPolicy(list, h.r.PathValue("name"), version); err != nil {
		return err
	}
	if len(p.Versions) > 1 {
		olderFirst := &v1.DiffPolicyRequest{Policy: p.GetPolicy(), From: min(from, p.GetVersion()), To: max(from, p.GetVersion())}
		p.Diff = callIfAllowed(h, "DiffPolicy", h.api.DiffPolicy, olderFirst)
	}
	return h.show(page{template: "policy", Title: p.GetPolicy(), Section: "policies", Data: p})
}

type proposalPage struct {
	*v1.Proposal
	TypedNote, Problem string
}

func (h *handler) proposal() error { return h.showProposal("", nil) }

// showProposal shows a proposal, with the note of an answer that was refused, and why.
func (h *handler) showProposal(typedNote string, refusal error) error {
	list, err := h.api.ListPolicies(h.ctx, &v1.ListPoliciesRequest{})
	if err != nil {
		return err
	}
	id := h.r.PathValue("id")
	i := slices.IndexFunc(list.GetProposals(), func(p *v1.Proposal) bool { return p.GetProposalId() == id })
	if i < 0 {
		return status.Errorf(codes.NotFound, "There is no proposal %s.", input.Quote(id))
	}
	code, _ := httpStatusAndTitle(refusal)
	data := proposalPage{list.GetProposals()[i], typedNote, message(refusal)}
	return h.render(code, page{template: "proposal", Title: "Proposal " + id, Section: "policies", Data: data})
}

func (h *handler) answerProposal(form url.Values) error {
	id := h.r.PathValue("id")
	answer := form.Get("answer")
	req := &v1.AnswerProposalRequest{ProposalId: id, Approve: answer == "approve", Reject: answer == "reject", Note: form.Get("note")}
	if _, err := h.api.AnswerProposal(h.ctx, req); err != nil {
		return h.showProposal(req.GetNote(), err)
	}
	return h.redirect(proposalLink(id))
}

// A codeLine is one line of a policy file or of a diff. Lead, Key and Rest together are its text.
type codeLine struct {
	Class, Anchor   string
	Lead, Key, Rest string
}

var yamlKey = regexp.MustCompile(`^(\s*(?:- )?)([\w.-]+)(:(?: .*)?)$`)

func splitYAMLLine(text string) codeLine {
	if m := yamlKey.FindStringSubmatch(text); m != nil {
		return codeLine{Lead: m[1], Key: m[2], Rest: m[3]}
	}
	return codeLine{Rest: text}
}

// yamlLines gives each rule's first line an anchor.
func yamlLines(text string) (lines []codeLine) {
	for text := range strings.Lines(text) {
		l := splitYAMLLine(strings.TrimRight(text, "\r\n"))
		if l.Key == "id" && strings.HasSuffix(l.Lead, "- ") {
			l.Anchor = "rule-" + strings.Trim(l.Rest, `: "'`)
		}
		lines = append(lines, l)
	}
	return lines
}

func diffLines(text string) (lines []codeLine) {
	for text := range strings.Lines(text) {
		l := codeLine{Rest: strings.TrimRight(text, "\r\n")}
		switch {
		case strings.HasPrefix(text, "@@"), strings.HasPrefix(text, "+++ "), strings.HasPrefix(text, "--- "):
			l.Class = "hunk"
		case strings.HasPrefix(text, "+"):
			l.Class = "added"
		case strings.HasPrefix(text, "-"):
			l.Class = "removed"
		}
		lines = append(lines, l)
	}
	return lines
}
