package audit

import (
	"fmt"
	"strings"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

func describeWebhook(w *storedv1.Webhook) string {
	if w.GetUrl() == "" {
		return "removed the webhook " + w.GetName()
	}
	return fmt.Sprintf("set the webhook %s to send %s to %s", w.GetName(), strings.Join(w.GetEvents(), ", "), hostOf(w.GetUrl()))
}
