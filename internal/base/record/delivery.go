package record

import (
	"strconv"
	"strings"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// DeliveryPrefix starts the keys of how far webhooks have got. Those records are no part of the log, and no verdict reads them.
// After it come the revision that first set the webhook, and one of the kinds below. Of a record with versions, the highest counts.
const DeliveryPrefix = "m/"

// The kinds of delivery record. A backup reads them in this order, so it has every event that its position has passed.
const (
	progressKind = "/0/" // version: a WebhookProgress
	asideKind    = "/a/" // revision, id: a WebhookEvent that was set aside
	messageKind  = "/m/" // revision, version: a SlackMessage
)

// ClickPrefix starts the key of each click in Slack that has been taken: then come its case's revision, and its hash.
const ClickPrefix = "y/"

// SlackScheme starts the address of a webhook that is a Slack channel.
const SlackScheme = "slack:"

// SlackChannelOf returns the id of a webhook's Slack channel, or "".
func SlackChannelOf(w *storedv1.Webhook) string {
	if channel, isSlack := strings.CutPrefix(w.GetUrl(), SlackScheme); isSlack {
		return channel
	}
	return ""
}

// DeliveryRange returns all the delivery records of a webhook.
func DeliveryRange(webhook uint64) store.Range {
	return store.Prefix(DeliveryPrefix + Order(webhook) + "/")
}

// ProgressPrefix starts the keys of the versions of a webhook's progress.
func ProgressPrefix(webhook uint64) string { return DeliveryPrefix + Order(webhook) + progressKind }

// AsidePrefix starts the keys of the events that a webhook has set aside.
func AsidePrefix(webhook uint64) string { return DeliveryPrefix + Order(webhook) + asideKind }

// MessagePrefix starts the keys of a webhook's messages in Slack.
func MessagePrefix(webhook uint64) string { return DeliveryPrefix + Order(webhook) + messageKind }

// ClickKey returns the key of a click on the message of a case.
func ClickKey(review uint64, identity ...string) string {
	return ClickPrefix + Order(review) + digest(identity...)
}

// DeliveryAsOf returns a delivery record as a copy of the log's first entries should have it, and whether it belongs there.
// Progress loses its lease, and never passes those entries, since the copy will give the later revisions to others.
func DeliveryAsOf(rec store.Record, size uint64) (_ store.Record, belongs bool, _ error) {
	order, rest, _ := strings.Cut(strings.TrimPrefix(rec.Key, DeliveryPrefix), "/")
	webhook, err := strconv.ParseUint(order, 16, 64)
	if err != nil || webhook > size {
		return rec, false, err
	} else if !strings.HasPrefix(rec.Key, ProgressPrefix(webhook)) {
		_, fromRevision, _ := strings.Cut(rest, "/")
		return rec, fromRevision < Order(size+1), nil
	}
	p := &storedv1.WebhookProgress{}
	if err := Decode(rec, p); err != nil {
		return rec, false, err
	}
	p.Position, p.SetAt, p.Done = min(p.GetPosition(), size), min(p.GetSetAt(), size), nil
	p.Holder, p.LeaseUntil = "", 0
	rec.Body = Encode(p)
	return rec, true, nil
}
