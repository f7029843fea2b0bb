package webhook

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const (
	signatureHeader = "Precept-Signature"
	signatureType   = "precept-webhook+jwt"
	signatureTTL    = 5 * time.Minute
	maxReplyBytes   = 64 << 10 // that much of a reply is read, so that the connection can be used again
)

func newClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute, TLSHandshakeTimeout: tryTimeout, MaxResponseHeaderBytes: maxReplyBytes,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// post tries once to deliver an event. Each try has a fresh signature.
func (d *Dispatcher) post(ctx context.Context, address string, ev *storedv1.WebhookEvent) error {
	signature, err := d.sign(ctx, address, ev.GetId(), ev.GetBody())
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(ev.GetBody()))
	if err != nil {
		return &failure{error: withoutAddress(err)}
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"precept"}, signatureHeader: {signature}}
	res, err := d.client.Do(req)
	if err != nil {
		return &failure{error: withoutAddress(err)}
	}
	_, _ = io.CopyN(io.Discard, res.Body, maxReplyBytes) // the status is the whole answer
	_ = res.Body.Close()
	if res.StatusCode/100 == 2 {
		return nil
	}
	seconds, _ := strconv.ParseUint(res.Header.Get("Retry-After"), 10, 31) // zero unless it is a number
	aboutTheBody := []int{http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}
	return &failure{
		error:     fmt.Errorf("it answers %s with the status %d", ev.GetId(), res.StatusCode),
		isRefusal: slices.Contains(aboutTheBody, res.StatusCode), retryAfter: time.Duration(seconds) * time.Second,
	}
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
