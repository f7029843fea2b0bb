package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Holder names a grant or a task credential, with its id.
func Holder(g *preceptv1.Grant) string {
	if g.GetTask() != "" {
		return fmt.Sprintf("%s on task %s (id %d)", g.GetName(), g.GetTask(), g.GetId())
	}
	return fmt.Sprintf("%s (id %d)", g.GetName(), g.GetId())
}

// Granted tells of a grant that was just made.
func Granted(g *preceptv1.Grant) []string {
	lines := append([]string{"granted " + Holder(g)}, grantDetails(g)...)
	if hasToken(g) {
		lines = append(lines, "Its token is shown only this once.")
	}
	return lines
}

// ProposedGrant tells of a grant that waits for a second person.
func ProposedGrant(g *preceptv1.Grant, proposalID string) []string {
	lines := slices.Concat([]string{"NOT yet granted: " + g.GetName()}, grantDetails(g), OnlyProposed(proposalID))
	if hasToken(g) {
		lines = append(lines, "Its token is shown only this once, and works from the approval on.")
	}
	return lines
}

func hasToken(g *preceptv1.Grant) bool { return g.GetOidc() == nil && g.GetSlackUser() == "" }

// Caller tells whom a token identifies.
func Caller(res *preceptv1.WhoAmIResponse) []string {
	who, details := Holder(res.GetGrant()), grantDetails(res.GetGrant())
	if s := res.GetSession(); s != nil {
		who, details = s.GetDisplayName(), append(details, fmt.Sprintf("  session %d of %s", s.GetId(), s.GetPerson()))
	}
	return append([]string{who + ", in the tenant " + res.GetTenant()}, details...)
}

// RevokedSessions tells of the end of some of a person's sessions.
func RevokedSessions(res *preceptv1.RevokeGrantResponse) []string {
	what := fmt.Sprintf("%d sessions", len(res.GetSessions()))
	if len(res.GetSessions()) == 1 {
		what = fmt.Sprint("session ", res.GetSessions()[0].GetId())
	}
	return append(Written(res, "revoked "+what+" of "+res.GetGrant().GetName()),
		"Their open approvals and proposals are void. They can sign in again for as long as a grant is theirs.")
}

func grantDetails(g *preceptv1.Grant) []string {
	return indent(slices.Concat(labelled("roles", g.GetRoles()...), rights(g), labelled("until", formatTime(g.GetExpiresAt()))))
}

func rights(g *preceptv1.Grant) []string {
	parts := slices.Concat(labelled("actions", g.GetActions()...), labelled("effects", g.GetEffects()...),
		labelled("entities", g.GetEntities()...), labelled("principal", g.GetPrincipal()),
		labelled("sources", g.GetSources()...), labelled("groups", g.GetGroups()...))
	if g.GetDryRun() {
		parts = append(parts, "dry runs")
	}
	if g.GetOptions() {
		parts = append(parts, "options")
	}
	if m := g.GetOidc(); m != nil {
		parts = append(parts, fmt.Sprintf("tokens of %s with %s %s", m.GetIssuer(), m.GetClaim(), m.GetValue()))
	}
	parts = slices.Concat(parts, labelled("Slack user", g.GetSlackUser()), labelled("same as", g.GetSameAs()))
	if g.GetParent() != 0 {
		parts = append(parts, fmt.Sprint("made from id ", g.GetParent()))
	}
	return parts
}

// Access lists what is in force, first what is stopped.
func Access(res *preceptv1.GetAccessResponse) (lines []string) {
	var stops, observed, grants, tasks, sessions, issuers [][]string
	for _, s := range res.GetSwitches() {
		stops = append(stops, []string{s.GetKind() + " " + s.GetTarget(), formatTime(s.GetSetAt()), s.GetSetBy(), s.GetReason()})
	}
	for _, o := range res.GetObserved() {
		observed = append(observed, []string{o.GetAction(), formatTime(o.GetSetAt()), o.GetSetBy(), o.GetReason()})
	}
	for _, g := range res.GetGrants() {
		list, kind := &grants, strings.Join(g.GetRoles(), ",")
		if g.GetTask() != "" {
			list, kind = &tasks, g.GetTask()
		}
		ends := cmp.Or(formatTime(g.GetExpiresAt()), "never")
		*list = append(*list, []string{g.GetName(), fmt.Sprint(g.GetId()), kind, ends, g.GetCreatedBy(), strings.Join(rights(g), " · ")})
	}
	for _, s := range res.GetSessions() {
		client := "console"
		if s.GetForTerminal() {
			client = "terminal"
		}
		sessions = append(sessions, []string{
			s.GetDisplayName(), fmt.Sprint(s.GetId()), strings.Join(s.GetRoles(), ","), formatTime(s.GetExpiresAt()), client, s.GetPerson(),
		})
	}
	for _, i := range res.GetIssuers() {
		issuers = append(issuers, []string{i.GetIssuer(), i.GetAudience(), i.GetJwksUrl(), i.GetPrincipalClaim(), i.GetClientId()})
	}
	section := func(rows [][]string, heads ...string) {
		if len(rows) > 0 {
			lines = slices.Concat(lines, []string{""}, table(slices.Insert(rows, 0, heads)...))
		}
	}
	section(stops, "STOPPED", "SINCE", "BY", "REASON")
	section(observed, "OBSERVED", "SINCE", "BY", "REASON")
	section(grants, "GRANT", "ID", "ROLES", "ENDS", "BY", "RIGHTS")
	section(tasks, "AGENT", "ID", "TASK", "ENDS", "BY", "RIGHTS")
	section(sessions, "SIGNED IN", "ID", "ROLES", "ENDS", "FROM", "PERSON")
	section(issuers, "ISSUER", "AUDIENCE", "KEYS", "PRINCIPAL CLAIM", "CLIENT")
	lines = append(lines, webhooks(res.GetWebhooks())...)
	return lines[min(1, len(lines)):]
}

// Changes lists who changed what.
func Changes(res *preceptv1.ListChangesResponse) []string {
	rows := [][]string{{"REVISION", "AT", "BY", "KIND", "WHAT"}}
	for _, c := range res.GetChanges() {
		rows = append(rows, []string{fmt.Sprint(c.GetRevision()), formatTime(c.GetRecordedAt()), c.GetActor(), c.GetKind(), c.GetSummary()})
	}
	return pagedTable(rows, res.GetNextPageToken())
}

// BlastRadius lists each agent's actions, first those that it could do without.
func BlastRadius(res *preceptv1.GetBlastRadiusResponse) []string {
	if len(res.GetAgents()) == 0 {
		return []string{"no agent has a grant"}
	}
	rows := [][]string{{"AGENT", "ACTION", "EFFECT", "USE", "REQUESTS", "ALLOWED", "LAST"}}
	for _, a := range res.GetAgents() {
		add := func(use string, actions []*preceptv1.ActionUse) {
			for _, u := range actions {
				rows = append(rows, []string{
					a.GetAgent(), u.GetAction(), cmp.Or(u.GetEffect(), "-"), use,
					fmt.Sprint(u.GetRequests()), fmt.Sprint(u.GetAllowed()), formatTime(u.GetLastAt()),
				})
			}
		}
		add("unused", a.GetUnused())
		add("lacked", a.GetLacked())
		add("used", a.GetUsed())
	}
	return append(table(rows...), "counted since "+formatTime(res.GetSince()))
}
