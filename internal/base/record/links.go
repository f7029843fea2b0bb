package record

import (
	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// appendLinks appends an entry's links, by which the store's indexes find it.
func appendLinks(links []store.Link, e *storedv1.Entry, order string) []store.Link {
	for _, f := range FieldsChangedIn(e) {
		links = append(links, store.Link{Type: LinkChanges, To: ChangesTarget(f.GetTarget(), f.GetName()), Order: f.GetName() + sep + order})
	}
	if d := e.GetDecision(); d != nil {
		return decisionLinks(links, d, order)
	}
	return append(links, entryLinks(e, order)...)
}

// entryLinks takes an entry that is no decision.
func entryLinks(e *storedv1.Entry, order string) []store.Link {
	link := func(typ, to string) store.Link { return store.Link{Type: typ, To: to, Order: order} }
	config := func(until *int64) store.Link {
		if until == nil {
			return link(LinkConfig, TenantTarget)
		}
		return store.Link{Type: LinkExpiringConfig, To: TenantTarget, Order: Order(uint64(max(0, *until))) + order}
	}
	switch kind := e.GetKind().(type) {
	case *storedv1.Entry_Settlement:
		s := kind.Settlement
		return nodeLinks([]store.Link{link(linkFollows, EntryKey(s.GetDecision()))}, s.GetAbout(), s.GetAction(), order, true)
	case *storedv1.Entry_Vote:
		return []store.Link{link(linkFollows, EntryKey(kind.Vote.GetDecision())), link(LinkAccess, TenantTarget)}
	case *storedv1.Entry_Options:
		return nil
	case *storedv1.Entry_Look:
		return []store.Link{link(LinkLooked, TenantTarget)}
	case *storedv1.Entry_Erasure:
		return []store.Link{link(LinkAccess, TenantTarget), link(LinkErases, TenantTarget)}
	case *storedv1.Entry_Load:
		return loadLinks(kind.Load, order)
	case *storedv1.Entry_Key:
		return []store.Link{config(&kind.Key.Expires)}
	case *storedv1.Entry_Token:
		if kind.Token.GetTask() != "" {
			return []store.Link{config(kind.Token.Expires), link(LinkAccess, TenantTarget)}
		}
		return []store.Link{config(nil), link(LinkAccess, TenantTarget)}
	case *storedv1.Entry_Session:
		links := []store.Link{config(new(kind.Session.GetRights().GetExpires())), link(LinkAccess, TenantTarget)}
		if kind.Session.GetSubject() != "" {
			links = append(links, link(LinkAccess, SessionsTarget(e.GetActor())))
		}
		return links
	case *storedv1.Entry_Revocation:
		return []store.Link{config(kind.Revocation.Expires), link(LinkAccess, TenantTarget)}
	case *storedv1.Entry_Switch, *storedv1.Entry_Mode, *storedv1.Entry_Issuer, *storedv1.Entry_Webhook, *storedv1.Entry_Rotation, *storedv1.Entry_Proposal,
		*storedv1.Entry_LiveSources, *storedv1.Entry_Retention:
		return []store.Link{config(nil), link(LinkAccess, TenantTarget)}
	}
	return []store.Link{config(nil)}
}

// ExpiringAfter returns the orders of the entries that last past a time.
func ExpiringAfter(t int64) store.Range { return store.Range{From: Order(uint64(max(0, t)))} }
