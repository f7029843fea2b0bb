package console

import (
	"net/http"
	"slices"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// killSwitch asks to confirm the switch that the address names and, on a POST, sets it.
func (h *handler) killSwitch() error {
	in := parameters{Values: h.query}
	kind := in.text("kind")
	s := &v1.Switch{Kind: kind, Target: in.text("target"), Stop: !h.query.Has("resume")}
	switch {
	case !slices.Contains([]string{"tenant", "agent", "task", "action"}, kind):
		in.reject("kind", "tenant, agent, task or action")
		return in.err
	case (kind == "tenant") != (s.GetTarget() == ""):
		return invalid("Name the agent, the task or the action to stop. To stop everything, leave the name out.")
	case h.r.Method != http.MethodPost:
		return h.show(page{template: "switch", Title: "Kill switch", Section: "overview", Data: s})
	}
	form, err := h.readForm(maxForm)
	if err != nil {
		return err
	}
	s.Reason = form.Get("reason")
	res, err := h.api.SetSwitch(h.ctx, &v1.SetSwitchRequest{Switch: s})
	if err != nil {
		return err
	} else if res.GetWarning() != "" {
		return h.show(page{template: "switch-warning", Title: "Check this stop", Section: "overview", Data: res.GetWarning()})
	}
	return h.redirect(link("overview", "done", res.GetRevision()))
}
