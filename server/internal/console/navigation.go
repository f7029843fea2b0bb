package console

import (
	"fmt"
	"hash/crc32"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A section is an entry of the navigation. Its name is also its path, and its icon's.
type section struct{ Name, Title string }

// sections returns those that the user may open.
func (h *handler) sections() []section {
	return slices.DeleteFunc([]section{
		{"overview", "Overview"}, {"decisions", "Decisions"}, {"reviews", "Reviews"}, {"unsettled", "Unsettled"},
		{"policies", "Policies"}, {"rollout", "Rollout"}, {"backtest", "Backtest"}, {"look-back", "Look-back"}, {"changes", "Changes"},
	}, func(s section) bool { return !h.mayOpen(link(s.Name)) })
}

// home leads to the user's first section, or says why there is none.
func (h *handler) home() error {
	if all := h.sections(); len(all) > 0 {
		return h.redirect(link(all[0].Name))
	}
	return h.show(page{template: "credential", Title: "Your token", Data: h.who.GetGrant()})
}

// mayOpen reports whether the user's roles cover the page at an address.
func (h *handler) mayOpen(address string) bool {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, Path) {
		return strings.HasPrefix(address, "#")
	}
	_, pattern := h.mux.Handler(&http.Request{Method: http.MethodGet, URL: u})
	return h.may(h.needs[pattern])
}

// href returns a link's attribute, or none where the user could not follow it, which leaves plain text.
func (h *handler) href(address string) template.HTMLAttr {
	if !h.mayOpen(address) {
		return ""
	}
	return template.HTMLAttr(`href="` + template.HTMLEscapeString(address) + `"`)
}

// link returns the address of a page, with a query of names and values. Empty values are left out.
func link(path string, pairs ...any) string { return linkWithQuery(path, nil, pairs...) }

// linkWithQuery is link on top of a query. An empty value takes its name out.
func linkWithQuery(path string, base url.Values, pairs ...any) string {
	query := url.Values{}
	maps.Copy(query, base)
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(fmt.Sprint(pair[0]), fmt.Sprint(pair[1]))
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return strings.Join(values, "") == "" })
	return strings.TrimSuffix(Path+path+"?"+query.Encode(), "?")
}

// here returns this page's address with some parameters changed, and without its page token.
func (h *handler) here(pairs ...any) string {
	return linkWithQuery(strings.TrimPrefix(h.r.URL.EscapedPath(), Path), h.query, append([]any{"page", ""}, pairs...)...)
}

func decisionLink(id string) string { return link("decisions/" + url.PathEscape(id)) }

func proposalLink(id string) string { return link("proposals/" + url.PathEscape(id)) }

// standIn matches a node that only an ALLOW has created so far, such as "Refund/(6-8c41a2b3)".
var standIn = regexp.MustCompile(`^\w+/\((\d+-[0-9a-f]{8})( \d+)?\)$`)

var mentionedDecision = regexp.MustCompile(`\b\d+-[0-9a-f]{8}\b`)

// withDecisionLinks escapes a text, and makes a link of each decision's id in it.
func (h *handler) withDecisionLinks(text string) template.HTML {
	escaped := template.HTMLEscapeString(text) // no escape holds an id, or splits one
	if h.may("ListDecisions") {
		escaped = mentionedDecision.ReplaceAllString(escaped, `<a href="`+Path+`decisions/$0">$0</a>`)
	}
	return template.HTML(escaped)
}

// entityLink leads to a node's page or, for a stand-in, to the decision that creates it.
func entityLink(node string) string {
	if node == "" {
		return ""
	} else if match := standIn.FindStringSubmatch(node); match != nil {
		return decisionLink(match[1])
	}
	return link("entity", "id", node)
}

func policyLink(name string, version uint32) string {
	return link("policies/"+url.PathEscape(name), "version", strings.TrimPrefix(strconv.Itoa(int(version)), "0"))
}

// ruleLink leads to the text of a "policy#rule". Version 0 is the one in force.
func ruleLink(rule string, version uint32) string {
	policy, id, _ := strings.Cut(rule, "#")
	return policyLink(policy, version) + "#rule-" + url.PathEscape(id)
}

// factKey names a fact among its node's. One row of a file may give several, which differ in their edge.
func factKey(f *v1.Fact) string {
	key := fmt.Sprintf("%d-%d", f.GetRevision(), f.GetLine())
	if rest := f.GetEdge() + f.GetTo() + f.GetKey() + strings.Join(f.GetCovers(), ","); rest != "" {
		key += fmt.Sprintf("-%08x", crc32.ChecksumIEEE([]byte(rest)))
	}
	return key
}

// factLink leads to a fact on its node's timeline. A covers line may have no node, and so no link.
func factLink(f *v1.Fact) string {
	if f.GetNode() == "" {
		return ""
	} else if f.GetLive() { // it is on no timeline
		return entityLink(f.GetNode())
	}
	return link("entity", "id", f.GetNode(), "fact", factKey(f)) + "#fact-" + factKey(f)
}

// reliedLink leads to the decisions that relied on a fact.
func reliedLink(f *v1.Fact) string {
	return link("decisions", "fact_node", f.GetNode(), "fact_field", f.GetEdge(), "fact_revision", f.GetRevision(), "fact_line", f.GetLine())
}
