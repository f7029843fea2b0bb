package graph

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// The states of a change. docs/authors/changes.md has their table.
const (
	pending  = storedv1.ChangeState_CHANGE_STATE_PENDING
	done     = storedv1.ChangeState_CHANGE_STATE_DONE
	unclear  = storedv1.ChangeState_CHANGE_STATE_UNCLEAR
	booked   = storedv1.ChangeState_CHANGE_STATE_BOOKED
	released = storedv1.ChangeState_CHANGE_STATE_RELEASED
)

const (
	succeeded = storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED
	undone    = storedv1.OutcomeStatus_OUTCOME_STATUS_UNDONE
)

// The first and the last instant of a date, in any zone, as measured from its midnight in UTC.
const (
	earliestInDate = -14 * time.Hour
	latestInDate   = 36 * time.Hour
)

// mayBeBareDate reports whether a time may have been given as a date alone, which is stored as midnight UTC.
func mayBeBareDate(t value.Instant) bool {
	return t != value.Always && t%value.Instant(24*time.Hour/time.Microsecond) == 0
}

// earliestAsOf returns the earliest time at which the source may have known a fact. The time of
// a load tells nothing, since an export may be older, and no fact was known after it was loaded.
func (f *Fact) earliestAsOf() value.Instant {
	earliest := f.SourceAsOf()
	if mayBeBareDate(earliest) && !f.isLive {
		earliest = earliest.Add(earliestInDate)
	}
	if f.rare != nil {
		earliest = min(earliest, value.InstantOr(f.rare.loadedAt, value.Forever))
	}
	return earliest
}

// isSurelyAfter reports whether a fact is another, or is from the same source and cannot be the older of the two.
// Of two live answers, either may be the older.
func (f *Fact) isSurelyAfter(other *Fact) bool {
	latest := other.AsOf
	if other.AsOfFromSource && mayBeBareDate(latest) {
		latest = latest.Add(latestInDate)
	}
	return f == other || f.Source == other.Source && (f.earliestAsOf() > latest || f.isLive && f.load == other.load)
}

// books is what is known of the facts that give a field or a list its value. A covers line counts as such a fact.
type books struct {
	datedAt     value.Instant // their sources knew them at this time or later
	holdUpTo    value.Instant // they hold each action that was done by this time: datedAt, less the source's lag
	revision    uint64        // at which the last of them was logged
	periodStart value.Instant // the last time at which they began to hold by a date of their own
	readAfter   uint64        // where some were read live, a revision that the log had before; else zero
}

// noteLogged takes in when a fact was logged. A live read may go on past any entry, and so predates none.
func (b *books) noteLogged(f *Fact) {
	b.revision = max(b.revision, f.Revision)
	if f.isLive {
		b.revision, b.readAfter = math.MaxUint64, min(f.Revision, cmp.Or(b.readAfter, f.Revision))
	}
}

func noBooks() books {
	return books{datedAt: value.Always, holdUpTo: value.Always, periodStart: value.Always}
}

// setDates takes, for each source that has a say, the earliest time of its latest fact. The most backward source counts.
func (b *books) setDates(dates map[*schema.Source]value.Instant) {
	if len(dates) > 0 {
		b.datedAt, b.holdUpTo = value.Forever, value.Forever
	}
	for source, date := range dates {
		b.datedAt = min(b.datedAt, date)
		if source.Lag == nil || date == value.Always {
			b.holdUpTo = value.Always
		} else {
			b.holdUpTo = min(b.holdUpTo, date.Add(-*source.Lag))
		}
	}
}

// notePeriod takes in the times, up to at, at which a fact began or ended by a date of its own.
func (b *books) notePeriod(f *Fact, at value.Instant) {
	if f.From != f.AsOf && f.From <= at {
		b.periodStart = max(b.periodStart, f.From)
	}
	if f.To <= at {
		b.periodStart = max(b.periodStart, f.To)
	}
}

// lastStandingCover returns a source's last covers line for the scope's time, or nil if there is none or it was retracted.
// nextPeriod is when the facts that are read give way to others. A covers line from then on speaks for those, and is left out.
func (s *coverScope) lastStandingCover(source string, nextPeriod value.Instant) *Fact {
	s.reader.noteHeartbeatMatters()
	cover := s.lastCoverOrRetraction(source, nextPeriod)
	if cover == nil || cover.retract {
		return nil
	}
	return cover
}

// coveredBooks returns the books of what is known only by covers lines: a list, or that there is no value.
// out is its reading. Each scope must be covered by each of the sources of its field.
func coveredBooks(out *Reading, at value.Instant, scopes []coverScope, sources func(*schema.Field) []*schema.Source) books {
	b, dates, nextPeriod := noBooks(), map[*schema.Source]value.Instant{}, value.Forever
	for _, e := range out.Evidence {
		b.noteLogged(e.Fact)
		b.notePeriod(e.Fact, at)
		// One that gives no start of its own may have been true for some time before it was known.
		if e.Role == storedv1.Role_ROLE_INACTIVE && e.Fact.From > at && (e.Fact.From == e.Fact.AsOf || e.Fact.Value(out.Field.Name) != nil) {
			nextPeriod = at + 1
		}
	}
	for _, scope := range scopes {
		for _, source := range sources(scope.field) {
			date := value.Always
			if cover := scope.lastStandingCover(source.Name, nextPeriod); cover != nil {
				date = cover.earliestAsOf()
			}
			if other, isSet := dates[source]; !isSet || date < other {
				dates[source] = date
			}
		}
	}
	b.setDates(dates)
	return b
}

// booksOf returns the books of a property or a "one" edge, given its reading of the sources, and the covers lines among them.
func (n *Node) booksOf(f *schema.Field, out *Reading) (_ books, covers []*Fact) {
	scope := n.coverScope(f, nil)
	if out.Winner() == nil {
		return coveredBooks(out, n.At, []coverScope{scope}, func(f *schema.Field) []*schema.Source { return f.Feeders }), nil
	}
	b, dates := noBooks(), map[*schema.Source]value.Instant{}
	nextPeriod := n.notePeriods(&b, f, out.Winner())
	for _, e := range out.Evidence {
		if e.Role != storedv1.Role_ROLE_WINNER {
			continue
		}
		date := e.Fact.earliestAsOf()
		b.noteLogged(e.Fact)
		if cover := scope.lastStandingCover(e.Fact.Source, nextPeriod); cover != nil && compareRecency(cover, e.Fact) >= 0 {
			date = max(date, cover.earliestAsOf())
			b.noteLogged(cover)
			covers = append(covers, cover)
		}
		dates[f.Feeder(e.Fact.Source)] = date
	}
	b.setDates(dates)
	return b, covers
}

// notePeriods takes in a field's winning fact, and those that hide it at other times. It returns when the next of those begins.
func (n *Node) notePeriods(b *books, f *schema.Field, winner *Fact) (next value.Instant) {
	next = value.Forever
	for _, h := range n.facts().field(f.Name) {
		if source := f.Feeder(h.source); source == nil || source.Rank < f.Feeder(winner.Source).Rank {
			continue
		}
		for _, v := range h.values {
			if h.source == winner.Source && compareRecency(v.Fact, winner) < 0 {
				break
			} else if v.Revision > n.reader.view.revision {
				continue
			}
			b.notePeriod(v.Fact, n.At)
			if v.From > n.At {
				next = min(next, v.From)
			}
		}
	}
	return next
}

// predates reports whether the books were logged before an ALLOW, and so cannot hold its change.
// That goes by the log's order, and never by two clocks.
func (b books) predates(d *Prior) bool {
	return (b.revision < d.Revision() || isAssumed(d)) && b.periodStart <= d.Time
}

// holdReported reports whether the books are late enough to hold what an ALLOW's last outcome reported.
func (b books) holdReported(d *Prior) bool {
	report := d.Report()
	if isAssumed(d) || b.readAfter > 0 && b.readAfter < report.Revision { // the read may have begun before the action
		return false
	}
	return report.At <= b.holdUpTo && (b.revision > report.Revision || report.AsStated && report.At < b.holdUpTo)
}

// stateAt returns the state of an ALLOW's change at a valid time, as far as times and the log's order tell.
// For an ALLOW that was undone, it is the state of the reverse change.
func (r *Reader) stateAt(at value.Instant, b books, d *Prior) storedv1.ChangeState {
	report := d.Report()
	isPast := at < r.now
	switch {
	case isPast && at < d.Time:
		return released
	case report.Status != succeeded && report.Status != undone && d.RunsBy(r.schema) <= b.holdUpTo:
		return booked
	case report.Status != succeeded && report.Status != undone:
		return pending
	case b.holdReported(d):
		return booked
	case isPast && at < report.At: // it may have been in effect by then
		return pending
	case !b.predates(d):
		return unclear
	case report.Status == undone:
		return released
	case d.OnlyObserved(): // it counts against what is left, and earns nothing
		return unclear
	}
	return done
}

// isUnbooked reports whether a change of some state is read on top of the sources' facts.
func isUnbooked(state storedv1.ChangeState) bool { return state != booked && state != released }

// factsNaming returns the view's facts about the node that name a decision.
func (n *Node) factsNaming(d *Prior) []*Fact {
	byDecision := n.facts().byDecision
	if byDecision == nil {
		return nil
	}
	return upToRevision(byDecision[d.ID()], n.reader.view.revision, func(f *Fact) uint64 { return f.Revision })
}

// namesDecision reports whether a fact on a field names a decision, and a winner in the field's reading is that fact or a later one.
func (n *Node) namesDecision(f *schema.Field, evidence []Evidence, d *Prior) bool {
	return slices.ContainsFunc(n.factsNaming(d), func(naming *Fact) bool {
		isOfField := f.Edge == nil && naming.Value(f.Name) != nil && naming.Stored().GetEdge() == "" ||
			f.Edge != nil && naming.Stored().GetEdge() == f.Name
		return isOfField && slices.ContainsFunc(evidence, func(e Evidence) bool {
			return e.Role == storedv1.Role_ROLE_WINNER && e.Fact.isSurelyAfter(naming) && naming.From <= max(e.Fact.From, e.Fact.AsOf)
		})
	})
}
