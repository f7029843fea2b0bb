package load

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/load/render"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// An edition is one load of a pack.
type edition struct {
	*storedv1.Pack
	contents *storedv1.Edition // for an entry of format 5, which has none, what it added to the tenant
	revision uint64
}

// editions are the loads of one pack, oldest first.
type editions []edition

// packs are all that a tenant has loaded, in the order of their first loads.
type packs []editions

// packsAt groups a view's pack entries by pack.
func packsAt(view graph.View) (all packs) {
	var history []*graph.Definitions
	for d := view.Definitions(); d.Revision > 0; d = view.At(d.Revision - 1).Definitions() {
		history = append(history, d)
	}
	for _, d := range slices.Backward(history) {
		e := edition{Pack: d.Packs[len(d.Packs)-1], revision: d.Revision}
		if len(e.GetFiles()) == 0 { // a draft, or what a built-in map added to the schema
			continue
		}
		i := slices.IndexFunc(all, func(p editions) bool { return p[0].revision == e.GetEdition().GetFirst() })
		e.contents = e.GetEdition()
		if e.contents == nil {
			e.contents = addedBy(e.Pack, view.At(d.Revision-1).Definitions().Schema.Decl)
			i = slices.IndexFunc(all, func(p editions) bool { return e.seemsToFollow(p.last()) })
		}
		if i < 0 {
			all = append(all, editions{e})
		} else {
			all[i] = append(all[i], e)
		}
	}
	return all
}

// seemsToFollow guesses whether an entry of format 5, which names no pack, is of the same pack as an earlier entry. It is if it
// has all the earlier one's policies. It also is if it has only some, and has either no new policy or a file in common.
func (e edition) seemsToFollow(earlier edition) bool {
	was, is := earlier.GetPolicyNames(), e.GetPolicyNames()
	sharesFile := slices.ContainsFunc(e.GetFiles(), func(m *storedv1.FileMark) bool { return hasFile(earlier.GetFiles(), m) })
	return len(except(was, is)) == 0 || overlap(was, is) && (sharesFile || len(except(is, was)) == 0)
}

// addedBy works out the contents of an entry of format 5, which lists only what was new.
func addedBy(entry *storedv1.Pack, before *storedv1.Schema) *storedv1.Edition {
	contents := contentsOf(entry)
	contents.SchemaParts = except(contents.GetSchemaParts(), schema.Parts(before))
	return contents
}

func contentsOf(pack *storedv1.Pack) *storedv1.Edition {
	contents := &storedv1.Edition{SchemaParts: schema.Parts(pack.GetSchema())}
	for _, p := range pack.GetPolicies() {
		contents.Versions = append(contents.Versions, rules.VersionName(p))
	}
	for _, m := range pack.GetMaps() {
		contents.Maps = append(contents.Maps, m.GetName())
	}
	return contents
}

// newPackEntry starts a pack's entry, with the pack's name and all that it holds except its facts.
func newPackEntry(pack *ingest.Pack, from Origin) *storedv1.Pack {
	contents := contentsOf(render.Stored(pack))
	contents.Name, contents.Folder, contents.Location = pack.Schema.GetPack().GetText(), from.Folder.GetName(), from.Folder.GetLocation()
	entry := &storedv1.Pack{Files: []*storedv1.FileMark{pack.SchemaMark}, AtStart: from.AtStart, Edition: contents}
	for _, p := range pack.Policies {
		if name := p.GetName().GetText(); !slices.Contains(entry.GetPolicyNames(), name) {
			entry.PolicyNames = append(entry.PolicyNames, name)
		}
	}
	return entry
}

// An Origin says where a pack came from.
type Origin struct {
	Folder  *preceptv1.Folder // nil where it came as bare files
	AtStart bool              // a server offers it at each start
}

// find returns the index of the pack of which an entry is the next edition, or -1.
// It tries the surest test first. If two packs pass the same test, the newer one wins.
func (all packs) find(entry *storedv1.Pack, defined *graph.Definitions, standsAlone bool) int {
	next := entry.GetEdition()
	sameActions := func(e edition) bool {
		return slices.ContainsFunc(defined.Versions, func(v graph.Version) bool {
			return slices.Contains(e.GetPolicyNames(), v.GetName().GetText()) && slices.ContainsFunc(v.GetActions(), func(a *storedv1.Text) bool {
				return slices.Contains(next.GetSchemaParts(), "action "+a.GetText())
			})
		})
	}
	sameLocation := func(e edition) bool { return e.sameLocation(next) }
	sameName := func(e edition) bool {
		return packName(next) != "" && packName(next) == packName(e.contents) &&
			(overlap(e.GetPolicyNames(), entry.GetPolicyNames()) || sameActions(e))
	}
	sameFiles := func(e edition) bool { return e.hasSameContents(entry) }
	isCopy := func(e edition) bool {
		hasWholeSchema := standsAlone || hasFile(e.GetFiles(), entry.GetFiles()[0])
		return hasWholeSchema && overlap(e.contents.GetVersions(), next.GetVersions()) && sameActions(e)
	}
	tests := []func(edition) bool{sameLocation, sameName, sameFiles, isCopy}
	if next.GetName() != "" { // a name that the author gave decides alone
		tests = []func(edition) bool{func(e edition) bool { return next.GetName() == packName(e.contents) }}
	}
	for _, test := range tests {
		for i, p := range slices.Backward(all) {
			if slices.ContainsFunc(p, test) {
				return i
			}
		}
	}
	return -1
}

func packName(e *storedv1.Edition) string { return cmp.Or(e.GetName(), e.GetFolder()) }

// isSurelySamePack reports whether an edition is of the same pack by its name or its location, and not only by its contents.
// Nothing is removed unless that is so, since a pack that was copied from another may be meant to be loaded beside it.
func (e edition) isSurelySamePack(next *storedv1.Edition) bool {
	return e.sameLocation(next) || packName(e.contents) == packName(next)
}

func (e edition) sameLocation(next *storedv1.Edition) bool {
	return len(next.GetLocation()) > 0 && slices.Equal(e.contents.GetLocation(), next.GetLocation())
}

// hasSameContents reports whether an edition had the same files, policies and versions as an entry, and maps of the same names.
func (e edition) hasSameContents(entry *storedv1.Pack) bool {
	was, is := e.contents, entry.GetEdition()
	same := func(a, b []string) bool { return len(except(a, b))+len(except(b, a)) == 0 }
	switch {
	case !sameContent(e.GetFiles(), entry.GetFiles()) || !same(e.GetPolicyNames(), entry.GetPolicyNames()):
		return false
	case e.GetEdition() == nil:
		return len(except(was.GetVersions(), is.GetVersions()))+len(except(was.GetMaps(), is.GetMaps())) == 0
	}
	return same(was.GetVersions(), is.GetVersions()) && same(was.GetMaps(), is.GetMaps())
}

// sameContent compares files in order, whatever their names.
func sameContent(a, b []*storedv1.FileMark) bool {
	return slices.EqualFunc(a, b, func(a, b *storedv1.FileMark) bool { return slices.Equal(a.GetDigest(), b.GetDigest()) })
}

// last returns the zero edition for a pack that has none.
func (p editions) last() edition {
	if len(p) == 0 {
		return edition{}
	}
	return p[len(p)-1]
}

// isRestart reports whether a starting server offers the pack that it offered before. What has been
// loaded from elsewhere since then stays in force, or else each restart would undo it.
func (p editions) isRestart(entry *storedv1.Pack, maps []*ingest.Map) bool {
	if !entry.GetAtStart() {
		return false
	}
	for i, e := range slices.Backward(p) {
		changed := func(m *ingest.Map) bool {
			for _, earlier := range slices.Backward(p[:i+1]) {
				if had := storedMap([]*storedv1.Pack{earlier.Pack}, m.Name()); had != nil {
					return !proto.Equal(had, m.Stored)
				}
			}
			return false
		}
		if e.hasSameContents(entry) && !slices.ContainsFunc(maps, changed) {
			return true
		}
		changedRules := e.GetSchema() != nil || len(e.GetPolicies()) > 0
		if e.sameLocation(entry.GetEdition()) || e.GetAtStart() && (changedRules || e.isSurelySamePack(entry.GetEdition())) {
			break
		}
	}
	return false
}

// lastWithFacts returns the edition whose fact files are in force.
func (p editions) lastWithFacts() edition {
	for _, e := range slices.Backward(p) {
		if !e.contents.GetNoFacts() {
			return e
		}
	}
	return edition{}
}

// factFiles returns the fact files that are in force.
func (p editions) factFiles() []*storedv1.FileMark {
	files := p.lastWithFacts().GetFiles()
	return files[min(1, len(files)):]
}

// everHad lists the things of one kind that any of the editions had.
func (p editions) everHad(kind func(*storedv1.Edition) []string) (all []string) {
	for _, e := range p {
		all = append(all, kind(e.contents)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// haveNow lists the things of one kind that the packs have at present.
func (all packs) haveNow(kind func(*storedv1.Edition) []string) (held []string) {
	for _, p := range all {
		if p.last().GetEdition() != nil {
			p = p[len(p)-1:]
		}
		held = append(held, p.everHad(kind)...)
	}
	return held
}

// storedMap returns the last map of a name that was loaded, or nil if there is none or it was removed.
func storedMap(entries []*storedv1.Pack, name string) *storedv1.Map {
	for _, p := range slices.Backward(entries) {
		i := slices.IndexFunc(p.GetMaps(), func(m *storedv1.Map) bool { return m.GetName() == name })
		if i >= 0 && p.GetMaps()[i].GetText() == "" {
			return nil
		} else if i >= 0 {
			return p.GetMaps()[i]
		}
	}
	return nil
}

func except(all, some []string) []string {
	excluded := make(map[string]bool, len(some))
	for _, s := range some {
		excluded[s] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return excluded[s] })
}

func overlap(a, b []string) bool { return len(except(a, b)) < len(a) }
