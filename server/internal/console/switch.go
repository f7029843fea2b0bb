package console

import (
	"net/http"
	"slices"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// killSwitch asks to confirm the switch that the address names and, on a POST, sets it.
func (v *request) killSwitch() error {
	in := parameters{Values: v.query}
	kind := in.text("kind")
	s := &v1.Switch{Kind: kind, Target: in.text("target"), Stop: !v.query.Has("resume")}
	switch {
	case !slices.Contains([]string{"tenant", "agent", "task", "action"}, kind):
		in.reject("kind", "tenant, agent, task or action")
		return in.err
	case (kind == "tenant") != (s.GetTarget() == ""):
		return invalid("Name the agent, the task or the action to stop. To stop everything, leave the name out.")
	case v.r.Method != http.MethodPost:
		return v.show(page{template: "switch", Title: "Kill switch", Section: "overview", Data: s})
	}
	form, err := v.readForm(maxForm)
	if err != nil {
		return err
	}
	s.Reason = form.Get("reason")
	res, err := v.api.SetSwitch(v.ctx, &v1.SetSwitchRequest{Switch: s})
	if err != nil {
		return err
	} else if res.GetWarning() != "" {
		return v.show(page{template: "switch-warning", Title: "Check this stop", Section: "overview", Data: res.GetWarning()})
	}
	return v.redirect(link("overview"))
}
