package show

import (
	"fmt"
	"strings"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// webhooks lists some webhooks after an empty line, if there are any.
func webhooks(all []*preceptv1.Webhook) []string {
	if len(all) == 0 {
		return nil
	}
	rows := [][]string{{"WEBHOOK", "EVENTS", "BURST", "URL"}}
	for _, w := range all {
		burst := fmt.Sprintf("%d in %v", w.GetBurst(), w.GetBurstWindow().AsDuration())
		rows = append(rows, []string{w.GetName(), strings.Join(w.GetEvents(), ","), burst, w.GetUrl()})
	}
	return append([]string{""}, table(rows...)...)
}
