package live

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// nextPagePaths are where APIs put the URL of the next page.
var nextPagePaths = []string{
	"next", "next_page", "next_page_url", "next_page_uri", "next_url", "nextLink", "@odata.nextLink", "nextRecordsUrl",
	"links.next", "links.next.href", "_links.next.href", "paging.next", "paging.next.link", "pagination.next", "meta.next_page_url",
}

var (
	link         = regexp.MustCompile(`<([^>]*)>([^<]*)`)
	relationNext = regexp.MustCompile(`(?i);\s*rel\s*=\s*("([^"]*\s)?next(\s[^"]*)?"|'?next\b)`)
	looksLikeURL = regexp.MustCompile(`^(https?://|/|\?)`)
)

// next returns the URL of the next page, or nil after the last. The numbers count this page, and the rows up to its end.
func (p *page) next(how *NextPage, pages, rows int) (*url.URL, error) {
	switch {
	case how == nil:
		if next, err := p.usualNext(); next != nil || err != nil {
			return next, err
		}
	case how.From != "":
		if cursor := scalar(p.envelope.at(how.From)); cursor != "" {
			return withParam(p.url, how.Param, cursor), nil
		}
	case how.Count != "" && len(p.rows) > 0:
		at, _ := strconv.Atoi(p.url.Query().Get(how.Param)) // ParseFile has checked the first
		step := map[string]int{"pages": 1, "rows": len(p.rows)}[how.Count]
		return withParam(p.url, how.Param, strconv.Itoa(at+step)), nil
	case how.Count != "":
		return nil, nil
	default: // the operator says that it has no pages, which overrules a guess but not the API's own word
		if next, err := p.usualNext(); next == nil && err == nil {
			return nil, nil
		}
		return nil, errors.New(`the answer has a next page; remove "next_page: none"`)
	}
	if sign := p.signOfMore(how, pages, rows); sign != "" {
		return nil, fmt.Errorf(`the list may have more pages, going by %s; say how it pages with "next_page"`, sign)
	}
	return nil, nil
}

func (p *page) usualNext() (*url.URL, error) {
	follow := func(reference string) (*url.URL, error) {
		next, err := p.url.Parse(reference)
		if err != nil {
			return nil, errors.New("the URL of the next page is not valid")
		}
		return next, nil
	}
	for _, match := range link.FindAllStringSubmatch(strings.Join(p.header.Values("Link"), ","), -1) {
		if relationNext.MatchString(match[2]) {
			return follow(match[1])
		}
	}
	if token := scalar(p.envelope["next_page"]); token != "" && scalar(p.envelope["object"]) == "search_result" { // Stripe's
		return withParam(p.url, "page", token), nil
	}
	for _, path := range nextPagePaths {
		if reference := scalar(p.envelope.at(path)); looksLikeURL.MatchString(reference) {
			return follow(reference)
		}
	}
	if string(p.envelope["has_more"]) == "true" && len(p.rows) > 0 {
		if last := scalar(asObject(p.rows[len(p.rows)-1])["id"]); last != "" {
			return withParam(p.url, "starting_after", last), nil
		}
	}
	return nil, nil
}

// These match the names of an envelope's members and of headers, as [simpleName] gives them.
var (
	moreFlag   = regexp.MustCompile(`^(has|is)?(more|next)(pages?|results|items|records)?(available)?$|truncated$|^incomplete|^partial`)
	doneFlag   = regexp.MustCompile(`^(is)?(done|last|lastpage|complete)$`)
	cursorName = regexp.MustCompile(`next|continu|^(end|after|page)?cursor$|^(page|paging|pagination)token$|^(after|marker|bookmark|scrollid|lastevaluatedkey)$`)
	rowTotal   = regexp.MustCompile(`^(odata|row|record|item|result)?count$|^total(count|size|results|items|elements|records|entries|rows|hits)?$`)
	pageTotal  = regexp.MustCompile(`^(totalpages|pagecount|lastpage|numpages|pages)$`)
	pageSize   = regexp.MustCompile(`^(limit|perpage|pagesize|pagelimit|maxresults|top|first|count|size)$`)
)

// signOfMore says what suggests that a page with no next page is not the last, or returns "".
// It names no key of the answer, since a key could be someone's data.
func (p *page) signOfMore(how *NextPage, pages, rows int) string {
	var hasCursor, mentionsPages, isFull bool
	saysLast := how != nil && p.envelope.at(how.From) != nil && isBlank(p.envelope.at(how.From))
	for _, m := range p.metadata() {
		number, err := strconv.Atoi(scalar(m.value))
		isNumber, isFalse := err == nil, string(m.value) == "false" || string(m.value) == `"false"`
		switch {
		case moreFlag.MatchString(m.name) && !isBlank(m.value), doneFlag.MatchString(m.name) && isFalse:
			return "a flag or a number in it"
		case rowTotal.MatchString(m.name) && number > rows, pageTotal.MatchString(m.name) && number > pages:
			return "the total that it states"
		case moreFlag.MatchString(m.name) && isFalse, doneFlag.MatchString(m.name) && string(m.value) == "true":
			saysLast = true
		case cursorName.MatchString(m.name), m.name == "offset" && !isNumber:
			hasCursor = hasCursor || !isBlank(m.value)
			mentionsPages = true
		case moreFlag.MatchString(m.name), isNumber && (rowTotal.MatchString(m.name) && m.name != "count" || pageTotal.MatchString(m.name)):
			mentionsPages = true
		case pageSize.MatchString(m.name) && m.name != "count" && m.name != "size":
			isFull = isFull || isNumber && number > 0 && len(p.rows) >= number
		}
	}
	for name, values := range p.url.Query() {
		size, _ := strconv.Atoi(values[0])
		isFull = isFull || pageSize.MatchString(simpleName(name)) && size > 0 && len(p.rows) >= size
	}
	switch {
	case saysLast:
	case hasCursor:
		return "a cursor in it"
	case isFull && how == nil && pages == 1 && !mentionsPages && p.header.Get("Link") == "":
		return "its being exactly one page long"
	}
	return ""
}

type member struct {
	name  string
	value jsontext.Value
}

// metadata returns what may tell of pages: the headers, and the members of the envelope and of the objects in it.
func (p *page) metadata() (members []member) {
	for _, name := range slices.Sorted(maps.Keys(p.header)) {
		text := p.header.Get(name)
		if _, total, found := strings.Cut(text, "/"); name == "Content-Range" && found {
			name, text = "total", total
		} else if strings.HasPrefix(name, "X-Nextjs") {
			continue
		}
		quoted, _ := appendString(nil, text)
		members = append(members, member{simpleName(headerPrefix.ReplaceAllString(name, "")), quoted})
	}
	var walk func(o object, depth int)
	walk = func(o object, depth int) {
		for _, key := range slices.Sorted(maps.Keys(o)) {
			members = append(members, member{simpleName(key), o[key]})
			if depth > 0 {
				walk(asObject(o[key]), depth-1)
			}
		}
	}
	walk(p.envelope, 3)
	return members
}

var headerPrefix = regexp.MustCompile(`^(X-)?(Wp-|Pagination-)?`)
