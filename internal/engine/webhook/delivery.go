package webhook

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

type queueLimits struct {
	capacity     int // events that one webhook's queue holds
	retryDelays  []time.Duration
	closeTimeout time.Duration // for the queues to empty when the dispatcher closes
}

// A queue sends one webhook's events, one at a time, until its channel is closed.
type queue struct {
	events  chan event
	cancel  context.CancelFunc
	log     *slog.Logger // it never gets the address, which is often a secret
	dropped atomic.Int64 // events that found the queue full, and that no warning has counted yet
}

func (d *Dispatcher) newQueue(w *storedv1.Webhook) *queue {
	ctx, cancel := context.WithCancel(d.ctx)
	q := &queue{events: make(chan event, d.limits.capacity), cancel: cancel}
	q.log = slog.With("tenant", d.writer.Tenant, "webhook", w.GetName())
	d.sending.Go(func() {
		defer cancel()
		q.run(ctx, d.limits.retryDelays, func(ev event) error { return d.post(ctx, w.GetUrl(), ev) })
	})
	return q
}

// add warns of only the first event that finds the queue full, so that a flood of them does not fill the log.
func (q *queue) add(ev event) {
	select {
	case q.events <- ev:
	default:
		if q.dropped.Add(1) == 1 {
			q.log.Warn("a webhook's queue is full, so new events are dropped", "first", ev.ID)
		}
	}
}

func (q *queue) run(ctx context.Context, delays []time.Duration, post func(event) error) {
	var unsent int
	for ev := range q.events {
		switch err := retry(ctx, delays, func() error { return post(ev) }); {
		case err != nil && ctx.Err() != nil:
			unsent++
		case err != nil:
			q.log.Warn("a webhook's address did not take an event, so it is dropped", "event", ev.ID, "error", err)
		}
		if len(q.events) == 0 && q.dropped.Load() > 0 {
			q.log.Warn("a webhook's queue dropped events while it was full", "count", q.dropped.Swap(0))
		}
	}
	if unsent > 0 {
		q.log.Warn("a webhook was changed, or the server is stopping, so its events are dropped", "count", unsent)
	}
}

// retry returns the error of the last try.
func retry(ctx context.Context, delays []time.Duration, try func() error) error {
	for i := 0; ctx.Err() == nil; i++ {
		if err := try(); err == nil || i == len(delays) {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(delays[i]):
		}
	}
	return ctx.Err()
}

const (
	signatureHeader = "Precept-Signature"
	signatureType   = "precept-webhook+jwt"
	signatureTTL    = 5 * time.Minute
	postTimeout     = 10 * time.Second
	maxReplyBytes   = 64 << 10 // that much of a reply is read, so that the connection can be used again
)

func newClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute, TLSHandshakeTimeout: postTimeout, MaxResponseHeaderBytes: maxReplyBytes,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// post tries once to deliver an event. Each try has the same body, and a fresh signature.
func (d *Dispatcher) post(ctx context.Context, address string, ev event) error {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	body, err := json.Marshal(ev)
	if err != nil {
		return err
	}
	signature, err := d.sign(ctx, address, ev.ID, body)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return withoutAddress(err)
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"precept"}, signatureHeader: {signature}}
	res, err := d.client.Do(req)
	if err != nil {
		return withoutAddress(err)
	}
	_, _ = io.CopyN(io.Discard, res.Body, maxReplyBytes) // the status is the whole answer
	_ = res.Body.Close()
	if res.StatusCode/100 != 2 {
		return fmt.Errorf("it answers with the status %d", res.StatusCode)
	}
	return nil
}

func (d *Dispatcher) sign(ctx context.Context, address, id string, body []byte) (string, error) {
	now := d.writer.Ledger.Now()
	digest := sha256.Sum256(body)
	return d.writer.Keys.Sign(ctx, now, signatureType, jwt.Claims{
		Issuer: d.writer.Issuer(), Audience: jwt.Audience{address}, ID: id,
		IssuedAt: jwt.NewNumericDate(now.Time()), Expiry: jwt.NewNumericDate(now.Add(signatureTTL).Time()),
	}, map[string]any{"body_sha256": hex.EncodeToString(digest[:])})
}

func withoutAddress(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
