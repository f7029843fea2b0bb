package console

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	factsPerPage = 200
	// maxFactPages is how many pages of a history are searched for the fact that a link names.
	maxFactPages    = 50
	recentDecisions = 8
	optionsPerPage  = 20
	maxNeighbours   = 8 // on each side
)

type entityPage struct {
	Node, Type, ID string
	At             *timestamppb.Timestamp // nil for the present
	Past           bool                   // some of what was loaded is left out
	Revision       uint64
	LiveSources    []string
	LastRead       *v1.LastRead
	Existence      *v1.Reading // nil where nothing was known
	Fields         []*v1.Reading
	Empty          []string // the fields that are known to have no value
	Neighbours     *diagram
	Timeline       timeline
	Next           string
	Decisions      optional[*v1.ListDecisionsResponse]
	Options        optional[*v1.ListOptionsResponse] // for a principal, at present
	Problem        string
}

func (h *handler) entity() error {
	in := parameters{Values: h.query}
	req := &v1.GetNodeHistoryRequest{Node: in.text("id"), At: in.time("at"), KnownAt: in.time("known"), Revision: in.number("revision", 63), PageSize: 1}
	p := entityPage{Node: req.GetNode(), At: req.GetAt(), Past: req.GetKnownAt() != nil || req.GetRevision() > 0}
	if req.GetKnownAt() != nil {
		req.Revision = 0 // the form still carries the revision of the link that led to it
		p.At = cmp.Or(p.At, req.GetKnownAt())
		req.At = p.At
	}
	var typed bool
	if p.Type, p.ID, typed = strings.Cut(p.Node, "/"); !typed {
		return h.redirect(link("decisions", "entity", p.Node))
	}
	p.Decisions = callIfAllowed(h, "ListDecisions", h.api.ListDecisions, &v1.ListDecisionsRequest{Node: p.Node, PageSize: recentDecisions})
	// The timeline has all that is known now, so that it can show what the view leaves out.
	history, err := h.history(p.Node)
	switch {
	case isUserError(err) && !h.query.Has("page") && len(p.Decisions.Answer.GetDecisions()) > 0:
		err = in.err // it has decisions and no facts: an agent, or a record that has yet to arrive
	case err != nil:
		return err
	case in.err != nil:
		err = in.err
	default:
		err = h.readFields(req, &p)
	}
	if p.At == nil && !p.Past && err == nil {
		p.Options = h.optionsOf(p.Node)
	}
	p.Neighbours = h.drawNeighbours(p.Node, p.Fields)
	p.Next = history.GetNextPageToken()
	p.Problem = message(err)
	p.Fields = slices.DeleteFunc(p.Fields, func(r *v1.Reading) bool {
		empty := readingAnswer(r) == none && len(factsWithRole(r, v1.EvidenceRole_EVIDENCE_ROLE_WINNER))+len(r.GetChanges()) == 0
		if empty {
			p.Empty = append(p.Empty, r.GetField())
		}
		return empty
	})
	p.Timeline = drawTimeline(history, cmp.Or(p.At, timestamppb.Now()).AsTime(), p.Revision, req.GetKnownAt(), time.Now())
	return h.showWithError(err, page{template: "entity", Title: clip(80, p.Node), Section: "decisions", Data: p})
}

// optionsOf returns what is open for a node, which is nothing unless agents act for it.
func (h *handler) optionsOf(node string) optional[*v1.ListOptionsResponse] {
	req := &v1.ListOptionsRequest{Principal: node, PageSize: optionsPerPage, PageToken: h.query.Get("options")}
	options := callIfAllowed(h, "ListOptions", h.api.ListOptions, req)
	if strings.HasPrefix(strings.ToLower(options.Problem), "principal:") {
		options.Problem = ""
	}
	return options
}

// readFields fills in what is known of the node at the requested view.
func (h *handler) readFields(req *v1.GetNodeHistoryRequest, p *entityPage) error {
	view, err := h.api.GetNodeHistory(h.ctx, req)
	if fields := view.GetFields(); len(fields) > 0 {
		p.Revision, p.LiveSources, p.LastRead = view.GetRevision(), view.GetLiveSources(), view.GetLastRead()
		p.Existence, p.Fields = fields[0], fields[1:]
	}
	if status.Code(err) == codes.NotFound || strings.HasPrefix(message(err), "node:") {
		return nil // the view is from before its first fact, or before its type
	}
	return err
}

// history returns the page of a node's facts that the address names, by its token or by a fact on it.
func (h *handler) history(node string) (res *v1.GetNodeHistoryResponse, err error) {
	req := &v1.GetNodeHistoryRequest{Node: node, PageSize: factsPerPage, PageToken: h.query.Get("page")}
	wanted := h.query.Get("fact")
	for range maxFactPages {
		res, err = h.api.GetNodeHistory(h.ctx, req)
		req.PageToken = res.GetNextPageToken()
		if wanted == "" || req.GetPageToken() == "" || slices.ContainsFunc(res.GetFacts(), func(f *v1.Fact) bool { return factKey(f) == wanted }) {
			break
		}
	}
	return res, err
}

// drawNeighbours draws the edges that hold at the view, or returns nil for none. Its links keep the view.
func (h *handler) drawNeighbours(node string, fields []*v1.Reading) *diagram {
	to := &column{Title: "It points to", X: 1, Width: 320}
	self := &column{X: 420, Width: 260}
	from := &column{Title: "Pointing to it", X: 779, Width: 320}
	d := &diagram{Label: "The entities that " + clip(80, node) + " is joined to", Columns: []*column{to, self, from}}
	centre := d.add(self, "accent solid", "", line{Class: "name", Text: node})
	omitted := map[*column]int{}
	for _, r := range fields {
		for _, f := range factsWithRole(r, v1.EvidenceRole_EVIDENCE_ROLE_WINNER) {
			side, other := to, f.GetTo()
			if f.GetNode() != node {
				side, other = from, f.GetNode()
			}
			if f.GetTo() == "" {
				continue
			}
			if len(side.Boxes) >= maxNeighbours && !h.query.Has("all") {
				omitted[side]++
				continue
			}
			details := []string{f.GetEdge()}
			for _, c := range factClaims(f)[1:] {
				details = append(details, c.GetName()+" "+c.GetValue())
			}
			b := d.add(side, "quiet", h.here("id", other, "fact", "", "all", ""), line{Class: "name", Text: other},
				line{Class: "note", Text: strings.Join(details, " · ")})
			if side == to {
				d.join(b, centre, "quiet")
			} else {
				d.join(centre, b, "quiet")
			}
		}
	}
	for _, side := range d.Columns {
		if omitted[side] > 0 {
			d.add(side, "more", h.here("all", 1)+"#neighbours", line{Class: "note", Text: "Show " + number(omitted[side]) + " more"})
		}
	}
	if len(d.Wires) == 0 {
		return nil
	}
	return d.arrange()
}
