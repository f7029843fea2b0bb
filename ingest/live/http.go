package live

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/precept-graph/precept/internal/base/input"
)

// An api is the [System] of JSON over HTTP.
type api struct {
	source *Source
	lag    func() time.Duration
	now    func() time.Time
	base   *url.URL
	header http.Header
	client *http.Transport // not a Client, which would follow redirects
	slots  chan struct{}   // one for each call under way

	mu         sync.Mutex
	quietUntil time.Time // from Retry-After
}

func openAPI(s *Source, lag func() time.Duration) (System, error) {
	a := &api{source: s, lag: lag, now: time.Now, slots: make(chan struct{}, s.Connections)}
	if err := a.configure(); err != nil {
		return nil, input.At(s.Place, "%s: %v", s.Name, err)
	}
	return a, nil
}

func (a *api) Begin() Snapshot { return calls{a} }

func (a *api) Close() { a.client.CloseIdleConnections() }

// Check asks for an id that is unlikely to exist, so it takes "there is none" in any form but a web page.
func (a *api) Check(ctx context.Context) (map[*Read][]string, error) {
	return checkReads(ctx, a.source, func(ctx context.Context, r *Read) ([]string, error) {
		address, err := a.urlFor(Query{r, "0"})
		if err != nil {
			return nil, &readError{r, err}
		}
		reply, err := a.get(ctx, address)
		switch {
		case err != nil:
			return nil, err
		case reply.status == http.StatusOK:
			_, err = appendJSON(nil, reply.body)
			if err != nil {
				err = errNotJSON
			}
		case slices.Contains(r.AbsentOn, reply.status):
			err = reply.checkAbsence()
		case !slices.Contains([]int{204, 400, 404, 410, 422}, reply.status):
			err = statusError(reply.status)
		}
		if err != nil {
			return nil, &readError{r, err}
		}
		return nil, nil
	})
}

// calls is the [Snapshot] of an API, which has no transactions.
type calls struct{ api *api }

func (calls) Close() {}

func (c calls) Fetch(ctx context.Context, queries []Query) ([][]byte, error) {
	answers := make([][]byte, len(queries))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(c.api.source.Connections)
	for i, q := range queries {
		group.Go(func() (err error) {
			if answers[i], err = c.api.fetch(ctx, q); err != nil {
				return &readError{q.Read, err}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return answers, nil
}

// maxPages bounds a list whose pages are empty or tiny.
const maxPages = 1000

var errEndlessPages = errors.New(`its pages repeat, or do not end; say how it pages with "next_page"`)

// fetch returns the rows of all of a query's pages.
func (a *api) fetch(ctx context.Context, q Query) ([]byte, error) {
	address, err := a.urlFor(q)
	if err != nil {
		return nil, err
	}
	var rows answer
	var visited []string
	for address != nil {
		if slices.Contains(visited, address.String()) || len(visited) == maxPages {
			return nil, errEndlessPages
		}
		visited = append(visited, address.String())
		reply, err := a.get(ctx, address)
		if err == nil && len(visited) == 1 && slices.Contains(q.Read.AbsentOn, reply.status) {
			return noRows(), reply.checkAbsence()
		} else if err == nil {
			address, err = a.readPage(q.Read, reply, len(visited), &rows)
		}
		if err != nil && len(visited) > 1 {
			return nil, fmt.Errorf("page %d: %w", len(visited), err)
		} else if err != nil {
			return nil, err
		}
	}
	return rows.array(), nil
}

// readPage adds a reply's rows to an answer, and returns the URL of the next page, if there is one.
func (a *api) readPage(r *Read, reply *reply, number int, into *answer) (*url.URL, error) {
	if reply.status != http.StatusOK {
		return nil, statusError(reply.status)
	}
	p, err := parsePage(r, reply)
	if err != nil {
		return nil, err
	}
	for i, row := range p.rows {
		row = markShortLists(row)
		if i == 0 && len(into.rows) > 0 && bytes.Equal(row, into.rows[0]) { // it has ignored what asks for the next page
			return nil, errEndlessPages
		} else if err := into.add(row); err != nil {
			return nil, err
		}
	}
	if !p.isList {
		return nil, nil
	}
	next, err := p.next(r.NextPage, number, len(into.rows))
	if err != nil || next == nil {
		return nil, err
	}
	return a.underBase(next)
}

// A reply is an HTTP response, read whole.
type reply struct {
	url    *url.URL
	status int
	header http.Header
	body   []byte
}

// checkAbsence tells an API's "there is none" from the error page of a web server that knows no such API.
func (r *reply) checkAbsence() error {
	if strings.Contains(r.header.Get("Content-Type"), "html") && len(r.body) > 0 {
		return fmt.Errorf("it answered %d with a web page, so the API may not be there; check the URL and the path", r.status)
	}
	return nil
}

func (a *api) get(ctx context.Context, address *url.URL) (*reply, error) {
	select {
	case a.slots <- struct{}{}:
		defer func() { <-a.slots }()
	case <-ctx.Done():
		return nil, networkError(ctx, ctx.Err())
	}
	if wait := a.quietFor(); wait > 0 {
		return nil, unreachable("it has asked for no calls for another %v", (wait + time.Second - 1).Truncate(time.Second))
	}
	request := &http.Request{Method: http.MethodGet, URL: address, Header: a.header, Host: a.header.Get("Host")}
	response, err := a.client.RoundTrip(request.WithContext(ctx))
	if errors.Is(err, errPlainCredentials) {
		return nil, errPlainCredentials
	} else if err != nil {
		return nil, networkError(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	a.noteRetryAfter(response)
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxAnswerBytes+1))
	if err != nil {
		return nil, networkError(ctx, err)
	} else if len(body) > MaxAnswerBytes {
		return nil, errTooLarge
	}
	// A cache that ignores no-cache is a standby by another name.
	if age, _ := strconv.ParseFloat(response.Header.Get("Age"), 64); age > max(a.lag(), 0).Seconds() {
		return nil, errors.New("the answer is an old one from a cache; go round the cache, or state the source's lag in the schema")
	}
	return &reply{url: address, status: response.StatusCode, header: response.Header, body: body}, nil
}

func (a *api) quietFor() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.quietUntil.Sub(a.now())
}

func (a *api) noteRetryAfter(response *http.Response) {
	const longest = 24 * time.Hour
	text := response.Header.Get("Retry-After")
	if response.StatusCode == http.StatusTooManyRequests {
		text = cmp.Or(text, "1")
	} else if response.StatusCode < http.StatusBadRequest || text == "" {
		return
	}
	wait := time.Second
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 {
		wait = time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	} else if until, err := http.ParseTime(text); err == nil {
		sent, err := http.ParseTime(response.Header.Get("Date")) // by its clock, which may not be ours
		if err != nil {
			sent = a.now()
		}
		wait = min(until.Sub(sent), longest)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if until := a.now().Add(wait); until.After(a.quietUntil) {
		a.quietUntil = until
	}
}

func statusError(status int) error {
	answered := strings.TrimSpace(fmt.Sprintf("it answered %d %s", status, http.StatusText(status)))
	switch {
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return unreachable("%s", answered)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%s; check the source's headers, and their rights", answered)
	case status == http.StatusNotFound, status == http.StatusGone, status == http.StatusNoContent:
		return fmt.Errorf("%s; check the URL and the path, and if that means that there is none, add absent_on: %d", answered, status)
	case status/100 == 3:
		return fmt.Errorf("%s, and no redirect is followed; give the final URL", answered)
	}
	return fmt.Errorf("%s, and not 200; check the path", answered)
}
