package console

import (
	"slices"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// switchOf reads a switch from the address.
func (v *request) switchOf() (*v1.Switch, error) {
	in := parameters{Values: v.query}
	kind := in.text("kind")
	s := &v1.Switch{Kind: kind, Target: in.text("target"), Stop: !v.query.Has("resume")}
	if !slices.Contains([]string{"tenant", "agent", "task", "action"}, kind) {
		in.reject("kind", "tenant, agent, task or action")
	} else if (kind == "tenant") != (s.GetTarget() == "") {
		return nil, invalid("Name the agent, the task or the action to stop. To stop everything, leave the name out.")
	}
	return s, in.err
}

func (v *request) confirmSwitch() error {
	s, err := v.switchOf()
	if err != nil {
		return err
	}
	return v.show(page{template: "switch", Title: "Kill switch", Section: "overview", Data: s})
}

func (v *request) setSwitch() error {
	s, err := v.switchOf()
	if err != nil {
		return err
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
