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
	"time"

	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"
)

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
