package schema

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Merge adds a pack's declaration to a tenant's. It removes nothing: types
// gain fields, sources gain feeds, edges gain ends, and whatever is declared
// again takes its new form. A source keeps a rank, a fresh_for or a lag that is not
// given again, an action its changes, record and runs_within, and a field or an argument stays personal.
func Merge(old, added *storedv1.Schema) *storedv1.Schema {
	added = proto.CloneOf(added)
	mergeStruct := func(old, s *storedv1.Struct) { s.Fields = mergeFields(old.GetFields(), s.GetFields()) }
	return &storedv1.Schema{
		Sources: mergeEach(old.GetSources(), added.GetSources(), func(old, s *storedv1.Source) {
			s.Feeds = mergeNames(old.GetFeeds(), s.GetFeeds())
			if s.Rank == nil {
				s.Rank = old.Rank
			}
			if s.FreshFor == nil {
				s.FreshFor = old.FreshFor
			}
			if s.Lag == nil {
				s.Lag = old.Lag
			}
		}),
		Nodes:   mergeEach(old.GetNodes(), added.GetNodes(), mergeStruct),
		Records: mergeEach(old.GetRecords(), added.GetRecords(), mergeStruct),
		Edges: mergeEach(old.GetEdges(), added.GetEdges(), func(old, e *storedv1.Edge) {
			e.From, e.To = mergeNames(old.GetFrom(), e.GetFrom()), mergeNames(old.GetTo(), e.GetTo())
			e.Props = mergeFields(old.GetProps(), e.GetProps())
			if e.GetInverse() == nil {
				e.Inverse = old.GetInverse()
			}
		}),
		Principal: mergeNames(old.GetPrincipal(), added.GetPrincipal()),
		Staff:     mergeNames(old.GetStaff(), added.GetStaff()),
		Actions: mergeEach(old.GetActions(), added.GetActions(), func(old, a *storedv1.Action) {
			if len(a.GetChanges()) == 0 {
				a.Changes = old.GetChanges()
			}
			a.Record, a.RunsWithin = cmp.Or(a.GetRecord(), old.GetRecord()), cmp.Or(a.RunsWithin, old.RunsWithin)
			for _, f := range a.GetArgs() {
				if i, found := slices.BinarySearchFunc(old.GetArgs(), f, byName); found {
					keepPersonal(old.GetArgs()[i], f)
				}
			}
		}),
	}
}

func mergeFields(old, added []*storedv1.Field) []*storedv1.Field {
	return mergeEach(old, added, keepPersonal)
}

func keepPersonal(old, f *storedv1.Field) { f.Personal = f.GetPersonal() || old.GetPersonal() }

// mergeEach merges two lists that are in order of name. keep carries over what must stay of an old item.
func mergeEach[T named](old, added []T, keep func(old, added T)) []T {
	all := slices.Clone(old)
	for _, item := range added {
		if i, found := slices.BinarySearchFunc(all, item, byName); found {
			keep(all[i], item)
			all[i] = item
		} else {
			all = slices.Insert(all, i, item)
		}
	}
	return all
}

func mergeNames(old, added []*storedv1.Text) []*storedv1.Text {
	all := slices.Clone(old)
	for _, name := range added {
		if !slices.ContainsFunc(all, func(t *storedv1.Text) bool { return t.GetText() == name.GetText() }) {
			all = append(all, name)
		}
	}
	return all
}
