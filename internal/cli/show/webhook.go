package show

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// webhooks lists some webhooks after an empty line, if there are any.
func webhooks(all []*preceptv1.Webhook) []string {
	if len(all) == 0 {
		return nil
	}
	rows := [][]string{{"WEBHOOK", "EVENTS", "BURST", "URL", "LAG", "LAST ERROR"}}
	for _, w := range all {
		events, to := strings.Join(w.GetEvents(), ","), w.GetUrl()
		burst := fmt.Sprintf("%d in %v", w.GetBurst(), w.GetBurstWindow().AsDuration())
		if w.GetSlackChannel() != "" {
			events, burst, to = "cases for "+cmp.Or(strings.Join(w.GetGroups(), ","), "any reviewer"), "", "Slack "+w.GetSlackChannel()
		}
		rows = append(rows, []string{w.GetName(), events, burst, to, lagOf(w.GetDelivery()), lastErrorOf(w.GetDelivery())})
	}
	return append([]string{""}, table(rows...)...)
}

func lagOf(d *preceptv1.WebhookDelivery) string {
	if d.GetLag() == nil {
		return "unknown"
	}
	lag := d.GetLag().AsDuration().Round(time.Second).String()
	if d.GetFailing() {
		lag += ", failing"
	}
	if d.GetSetAside() > 0 {
		lag += fmt.Sprintf(", %d set aside", d.GetSetAside())
	}
	return lag
}

func lastErrorOf(d *preceptv1.WebhookDelivery) string {
	if d.GetLastErrorAt() == nil {
		return d.GetLastError()
	}
	return d.GetLastErrorAt().AsTime().Format(time.RFC3339) + " " + d.GetLastError()
}
