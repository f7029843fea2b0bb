package schema

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Parts names each part of a declaration that [Merge] would keep if a pack left it
// out, such as "source erp rank" or "type Order field total". The names are stored.
func Parts(decl *storedv1.Schema) (parts []string) {
	filterParts(decl, func(part string) bool {
		parts = append(parts, part)
		return true
	})
	return parts
}

// Without returns a declaration that lacks some of its [Parts].
func Without(decl *storedv1.Schema, parts []string) *storedv1.Schema {
	return filterParts(decl, func(part string) bool { return !slices.Contains(parts, part) })
}

// Removable reports whether a tenant's schema can lose a part. Types, edges and
// actions stay, since stored facts and decisions are read by them.
func Removable(part string) bool {
	kind, rest, _ := strings.Cut(part, " ")
	isKeyOfAction := kind == "action" && strings.Contains(rest, " ")
	return kind == "source" || kind == "principal" || kind == "staff" || isKeyOfAction
}

func filterParts(decl *storedv1.Schema, keep func(part string) bool) *storedv1.Schema {
	if decl = proto.CloneOf(decl); decl == nil {
		return nil
	}
	names := func(prefix string, all []*storedv1.Text) []*storedv1.Text {
		return slices.DeleteFunc(all, func(t *storedv1.Text) bool { return !keep(prefix + " " + t.GetText()) })
	}
	fields := func(part string, s *storedv1.Struct) { s.Fields = filterEach(part+" field", s.GetFields(), keep, nil) }
	decl.Sources = filterEach("source", decl.GetSources(), keep, func(part string, s *storedv1.Source) {
		s.Feeds = names(part+" feeds", s.GetFeeds())
		if s.Rank != nil && !keep(part+" rank") {
			s.Rank = nil
		}
		if s.FreshFor != nil && !keep(part+" fresh_for") {
			s.FreshFor = nil
		}
		if s.Lag != nil && !keep(part+" lag") {
			s.Lag = nil
		}
	})
	decl.Records = filterEach("record", decl.GetRecords(), keep, fields)
	decl.Nodes = filterEach("type", decl.GetNodes(), keep, fields)
	decl.Edges = filterEach("edge", decl.GetEdges(), keep, func(part string, e *storedv1.Edge) {
		e.From, e.To = names(part+" from", e.GetFrom()), names(part+" to", e.GetTo())
		e.Props = filterEach(part+" field", e.GetProps(), keep, nil)
		if e.GetInverse() != nil && !keep(part+" inverse") {
			e.Inverse = nil
		}
	})
	decl.Principal, decl.Staff = names("principal", decl.GetPrincipal()), names("staff", decl.GetStaff())
	decl.Actions = filterEach("action", decl.GetActions(), keep, func(part string, a *storedv1.Action) {
		if len(a.GetChanges()) > 0 && !keep(part+" changes") {
			a.Changes = nil
		}
		if a.GetRecord() != nil && !keep(part+" record") {
			a.Record = nil
		}
		if a.RunsWithin != nil && !keep(part+" runs_within") {
			a.RunsWithin = nil
		}
	})
	return decl
}

// filterEach drops the items that are not kept, and passes the others to within, which may be nil.
func filterEach[T named](prefix string, all []T, keep func(string) bool, within func(part string, item T)) (kept []T) {
	for _, item := range all {
		part := prefix + " " + item.GetName().GetText()
		if !keep(part) {
			continue
		}
		kept = append(kept, item)
		if within != nil {
			within(part, item)
		}
	}
	return kept
}
