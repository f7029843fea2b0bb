package record

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// DescribeRights puts a grant's rights into words.
func DescribeRights(t *storedv1.Token) string {
	var parts []string
	list := func(what string, items ...string) {
		if text := strings.Join(items, ", "); text != "" {
			parts = append(parts, what+" "+text)
		}
	}
	list("roles", t.GetRoles()...)
	list("actions", t.GetActions()...)
	list("effects", t.GetEffects()...)
	list("entities", t.GetEntities()...)
	list("principal", t.GetPrincipal())
	list("sources", t.GetSources()...)
	list("groups", t.GetGroups()...)
	list("Slack user", t.GetSlackUser())
	list("same as", t.GetSameAs())
	if t.GetDryRun() {
		parts = append(parts, "dry runs")
	}
	if t.GetOptions() {
		parts = append(parts, "options")
	}
	if m := t.GetOidc(); m != nil {
		parts = append(parts, fmt.Sprintf("for tokens of %s with %s %s", m.GetIssuer(), m.GetClaim(), m.GetValue()))
	}
	if len(t.GetParents()) > 0 {
		parts = append(parts, fmt.Sprintf("from grant %d", t.GetParents()[0]))
	}
	if t.Expires != nil {
		parts = append(parts, "until "+time.UnixMicro(t.GetExpires()).UTC().Format(time.RFC3339))
	}
	return strings.Join(parts, "; ")
}

// DescribeClient continues the description of a provider with how people sign in there. It is empty where they do not.
func DescribeClient(c *storedv1.OidcClient) string {
	if c == nil {
		return ""
	}
	return "; people sign in through the client " + c.GetId()
}

// DescribeLoosening says what a proposed change would do, as in "observe refund.issue".
func DescribeLoosening(l *storedv1.Loosening) (text string) {
	switch t, i, m := l.GetToken(), l.GetIssuer(), l.GetMode(); {
	case t != nil:
		text = "grant " + t.GetName() + ": " + DescribeRights(t)
	case i != nil:
		text = fmt.Sprintf("trust %s for the audience %s, with keys from %s, and principals in %s",
			i.GetIssuer(), i.GetAudience(), i.GetJwksUrl(), cmp.Or(i.GetPrincipalClaim(), "no claim")) + DescribeClient(i.GetClient())
	case m != nil:
		text = strings.TrimSuffix("observe "+strings.Join(m.GetActions(), ", ")+": "+m.GetReason(), ": ")
	default:
		text = "stop requiring a second person's approval"
	}
	if l.GetReplaces() > 0 {
		text += fmt.Sprintf("; it replaces that of revision %d", l.GetReplaces())
	}
	return text
}
