package live

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/internal/base/input"
)

var errNotJSON = errors.New("the answer is empty, or is not valid JSON; check the URL and the path")

// A page is the body of one successful reply.
type page struct {
	*reply
	envelope object // nil if the body is an array
	rows     []jsontext.Value
	isList   bool
}

// An object is a JSON object whose members have not been read yet.
type object map[string]jsontext.Value

// asObject returns nil for any other value.
func asObject(v jsontext.Value) (o object) {
	if v.Kind() != '{' || json.Unmarshal(v, &o) != nil {
		return nil
	}
	return o
}

// at returns the value at a path such as links.next, or nil. A key may itself have dots, as @odata.nextLink has.
func (o object) at(path string) jsontext.Value {
	if v, found := o[path]; found {
		return v
	}
	if key, rest, nested := strings.Cut(path, "."); nested {
		return asObject(o[key]).at(rest)
	}
	return nil
}

// scalar returns the text of a string or a number, or else "".
func scalar(v jsontext.Value) (text string) {
	if v.Kind() == '0' {
		return string(v)
	}
	_ = json.Unmarshal(v, &text)
	return text
}

// isBlank reports whether a compact value is absent, or says "none" or "no".
func isBlank(v jsontext.Value) bool {
	return slices.Contains([]string{"", "null", "false", "0", `""`, `"false"`, "[]", "{}"}, string(v))
}

func parsePage(r *Read, reply *reply) (*page, error) {
	compact, err := appendJSON(nil, bytes.TrimPrefix(reply.body, []byte("\ufeff")))
	if err != nil {
		return nil, errNotJSON
	}
	body := jsontext.Value(compact)
	p := &page{reply: reply, envelope: asObject(body)}
	path, _, _ := strings.Cut(r.Get, "?")
	isSearch := body.Kind() == '[' && !strings.Contains(path, idMark) // such as /orders?id={id}
	p.isList = !r.IsOfNode() || r.Rows != "" || isSearch
	if p.envelope.reportsFailure(p.isList) {
		return nil, errors.New("it answered 200, but with an error in the body")
	} else if !p.isList && len(p.envelope) == 0 {
		return nil, errors.New(`the answer is not one object with fields; check the path, or name its list with "rows"`)
	} else if !p.isList {
		p.rows = []jsontext.Value{body}
		return p, nil
	}
	list, err := p.findList(body, r.Rows)
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(list, &p.rows) != nil || slices.ContainsFunc(p.rows, func(row jsontext.Value) bool { return row.Kind() != '{' }) {
		return nil, errors.New(`the list holds something else than objects; name the right one with "rows"`)
	}
	return p, nil
}

// reportsFailure recognises an error that came with the status 200. A record may have such fields of its own.
func (o object) reportsFailure(isList bool) bool {
	if !isList && o["id"] != nil {
		return false
	}
	for key, v := range o {
		switch simpleName(key) {
		case "error", "errors", "errorcode", "errormessage", "errormessages", "fault":
			if !isBlank(v) {
				return true
			}
		case "ok", "success":
			if string(v) == "false" {
				return true
			}
		case "status":
			if status := strings.ToLower(scalar(v)); status == "error" || isList && strings.HasPrefix(status, "fail") {
				return true
			}
		}
	}
	return false
}

// simpleName makes has_more, hasMore and Has-More one name.
func simpleName(key string) string {
	return strings.Map(func(c rune) rune {
		if c < 'a' || c > 'z' {
			return -1
		}
		return c
	}, strings.ToLower(key))
}

func (p *page) findList(body jsontext.Value, path string) (jsontext.Value, error) {
	if path != "" {
		if list := p.envelope.at(path); list.Kind() == '[' {
			return list, nil
		}
		return nil, fmt.Errorf(`the answer has no list at %s; correct "rows"`, input.Quote(path))
	} else if body.Kind() == '[' {
		return body, nil
	}
	var usual, others []jsontext.Value
	for key, v := range p.envelope {
		switch simpleName(key) {
		case "data", "items", "results", "records", "value":
			usual = append(usual, v)
		case "errors", "warnings", "messages", "details", "links", "included", "meta", "metadata", "paging", "pagination", "pageinfo", "cursor", "cursors":
		default:
			if v.Kind() == '[' || v.Kind() == '{' { // an object may be the list in another shape
				others = append(others, v)
			}
		}
	}
	// With an id it is a record, and with a message likely a refusal: an array in it is not the list that was asked for.
	isEnvelope := p.envelope["id"] == nil
	if len(usual) == 0 && p.envelope["message"] == nil {
		usual = others
	}
	if !isEnvelope || len(usual) != 1 || usual[0].Kind() != '[' {
		return nil, errors.New(`the answer has no list, or has several; name it with "rows"`)
	}
	return usual[0], nil
}

// markShortLists replaces each list in a row that is only its first page, as Stripe embeds them, with a text.
// A map that reads such a list then fails, and one that does not is unaffected.
func markShortLists(v jsontext.Value) jsontext.Value {
	if !bytes.Contains(v, []byte(`"has_more":true`)) {
		return v
	}
	var marked any
	if o := asObject(v); o != nil {
		for key, member := range o {
			if member.Kind() == '[' && string(o["has_more"]) == "true" {
				o[key] = jsontext.Value(`"(only the first page)"`)
			} else {
				o[key] = markShortLists(member)
			}
		}
		marked = o
	} else {
		var items []jsontext.Value
		_ = json.Unmarshal(v, &items) // only an object or an array can contain an unescaped quote
		for i, item := range items {
			items[i] = markShortLists(item)
		}
		marked = items
	}
	text, _ := json.Marshal(marked, json.Deterministic(true)) // its parts are valid
	return text
}
