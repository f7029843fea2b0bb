package commit

import (
	"slices"

	"github.com/precept-graph/precept/internal/base/record"
)

// A RequiredApprovals is some approvals that a case needs.
type RequiredApprovals struct {
	Group            string // empty for any reviewer
	Quorum, Approved uint32
}

// meetsQuorums notes on each need how many of some approvals meet it, and reports whether all are met. Each approval is a
// different person's, and counts for only one of the named groups: for finance and legal, someone in both is not enough.
// A need that names no group asks only for so many people, whatever else they count for.
func meetsQuorums(needs []RequiredApprovals, approvals []*record.Entry) bool {
	m := groupMatching{needs: needs, assigned: make([][]*record.Entry, len(needs))}
	for _, approval := range approvals {
		m.assign(approval, make([]bool, len(needs)))
	}
	met := true
	for i := range needs {
		n := &needs[i]
		n.Approved = uint32(len(m.assigned[i]))
		if n.Group == "" {
			n.Approved = min(uint32(len(approvals)), n.Quorum)
		}
		met = met && n.Approved >= n.Quorum
	}
	return met
}

// A groupMatching assigns as many approvals as it can to groups, up to each group's quorum, by augmenting paths.
type groupMatching struct {
	needs    []RequiredApprovals
	assigned [][]*record.Entry // by need
}

// assign finds an approval a place in a group that has not been tried, if need be by moving another to a different group.
func (m groupMatching) assign(approval *record.Entry, tried []bool) bool {
	for i, n := range m.needs {
		if tried[i] || !slices.Contains(approval.GetVote().GetGroups(), n.Group) {
			continue
		}
		tried[i] = true
		if len(m.assigned[i]) < int(n.Quorum) {
			m.assigned[i] = append(m.assigned[i], approval)
			return true
		}
		for j, other := range m.assigned[i] {
			if m.assign(other, tried) {
				m.assigned[i][j] = approval
				return true
			}
		}
	}
	return false
}
