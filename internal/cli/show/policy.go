package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/internal/cli/cases"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// Policies lists versions, one a line.
func Policies(res *preceptv1.ListPoliciesResponse) []string {
	day := func(at *timestamppb.Timestamp, otherwise string) string {
		return cmp.Or(strings.TrimSuffix(formatTime(at), "T00:00:00Z"), otherwise)
	}
	rows := [][]string{{"POLICY", "VERSION", "STANDING", "FROM", "TO", "AUTHOR", "APPROVER", "ACTIONS"}}
	for _, v := range res.GetVersions() {
		status := v.GetStanding()
		if v.GetCanGovern() && (status == "superseded" || status == "ended") {
			status += ", can still govern"
		}
		rows = append(rows, []string{
			v.GetPolicy(), fmt.Sprint(v.GetVersion()), status, day(v.GetValidFrom(), "always"), day(v.GetValidTo(), "-"),
			v.GetAuthor(), cmp.Or(v.GetApprover(), "-"), strings.Join(labelled(v.GetPower(), v.GetActions()...), ""),
		})
	}
	lines := table(rows...)
	if len(res.GetVersions()) == 0 {
		lines = []string{"there are no policies"}
	}
	if res.GetApprovalRequired() {
		lines = append(lines, "changes need a second person's approval; see precept policy proposals")
	}
	return lines
}

// Text returns the lines of a file.
func Text(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

// Difference gives changes in words, and then as a unified diff.
func Difference(res *preceptv1.DiffPolicyResponse) []string {
	if res.GetDiff() == "" && len(res.GetChanges()) == 0 {
		return []string{"no difference"}
	}
	lines := append(prefixed("• ", res.GetChanges()), Warnings(res)...)
	if len(lines) > 0 && res.GetDiff() != "" {
		lines = append(lines, "")
	}
	return append(lines, Text(res.GetDiff())...)
}

// Proposals lists proposals, one a line.
func Proposals(res *preceptv1.ListPoliciesResponse) []string {
	if len(res.GetProposals()) == 0 {
		return []string{"there are no such proposals"}
	}
	rows := [][]string{{"PROPOSAL", "STATUS", "PROPOSED", "AUTHOR", "ANSWERED BY", "CHANGES"}}
	for _, p := range res.GetProposals() {
		var subjects []string
		for _, change := range p.GetChanges() {
			subject, _, _ := strings.Cut(change, ": ")
			subjects = append(subjects, subject)
		}
		rows = append(rows, []string{
			p.GetProposalId(), proposalStatus(p), formatTime(p.GetProposedAt()), p.GetAuthor(), cmp.Or(p.GetAnsweredBy(), "-"),
			strings.Join(slices.Compact(subjects), ", "),
		})
	}
	return table(rows...)
}

func proposalStatus(p *preceptv1.Proposal) string {
	if p.GetStale() != "" {
		return "stale"
	}
	return p.GetStatus()
}

// Proposal tells where a proposal stands.
func Proposal(p *preceptv1.Proposal) []string {
	details := []string{p.GetAuthor() + " proposed it at " + formatTime(p.GetProposedAt())}
	if p.GetAnsweredBy() != "" {
		answer := fmt.Sprintf("%s %s it at %s: %s", p.GetAnsweredBy(), p.GetStatus(), formatTime(p.GetAnsweredAt()), p.GetNote())
		details = append(details, strings.TrimSuffix(answer, ": "))
	}
	details = append(details, labelled("it cannot be approved, since", p.GetStale())...)
	if p.GetStatus() != "rejected" {
		details = append(details, labelled("facts that load only when the pack is loaded again, after the approval:", p.GetWaitingFacts()...)...)
	}
	return append([]string{"proposal " + p.GetProposalId() + ": " + proposalStatus(p)}, indent(details)...)
}

// FullProposal is [Proposal] with all that it changes.
func FullProposal(p *preceptv1.Proposal) []string {
	return slices.Concat(Proposal(p), []string{""}, Difference(&preceptv1.DiffPolicyResponse{Changes: p.GetChanges(), Diff: p.GetDiff()}))
}

// Written says what a new entry of the log did, or that it was only a proposal.
func Written(res interface{ GetRevision() uint64 }, what string) []string {
	if p, ok := res.(interface{ GetProposalId() string }); ok && p.GetProposalId() != "" {
		return OnlyProposed(p.GetProposalId())
	}
	return []string{fmt.Sprintf("%s: revision %d", what, res.GetRevision())}
}

// OnlyProposed says that a change waits for a second person, and then how they answer.
func OnlyProposed(id string) []string {
	return []string{
		"only proposed, as " + id + "; nothing changes until a second person approves it",
		"they read it with `precept policy proposals " + id + "`, and answer with `precept policy approve " + id + "`",
	}
}

// packAwaitingApproval says that a pack was not loaded, and what it waits for.
func packAwaitingApproval(dir string, res *preceptv1.LoadPackResponse) []string {
	head := dir + ": NOT loaded, since its changes need a second person's approval"
	next := "to propose them: precept load " + dir
	state := "not loaded"
	if id := res.GetProposalId(); id != "" {
		head, next = dir+": "+OnlyProposed(id)[0], OnlyProposed(id)[1]
		state = "proposed"
	}
	changes := slices.Concat(res.GetNewVersions(), prefixed("map ", res.GetNewMaps()), prefixed("the removal of map ", res.GetRemovedMaps()))
	if res.GetSchemaChanged() {
		changes = slices.Insert(changes, 0, "schema")
	}
	lines := []string{head}
	for _, change := range changes {
		lines = append(lines, "  "+change+": "+state)
	}
	for _, file := range res.GetWaitingFacts() {
		lines = append(lines, "  "+file+": not loaded; load the pack again after the approval")
	}
	return append(lines, next)
}

// Coverage lists rules with how often they came out each way, and what no case showed.
func Coverage(all []cases.RuleCoverage) []string {
	rows := [][]string{{"RULE", "HELD", "FAILED", "UNKNOWN", "WHERE", ""}}
	for _, c := range all {
		note, at := c.Lacks(), c.Rule.GetId().GetPlace()
		if !c.Live {
			note = "can no longer govern"
		}
		rows = append(rows, []string{
			rules.VersionName(c.Version) + " #" + c.Rule.GetId().GetText(), fmt.Sprint(c.Held), fmt.Sprint(c.Failed), fmt.Sprint(c.Unknown),
			fmt.Sprint(at.GetFile(), ":", at.GetLine()), note,
		})
	}
	return table(rows...)
}
