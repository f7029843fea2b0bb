package slacktest

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An element is a block, a text object or a button. A field that Block Kit lacks fails to decode.
type element struct {
	Type     string         `json:"type"`
	Text     jsontext.Value `json:"text"` // a string in a text object, and a text object in the others
	Emoji    *bool          `json:"emoji"`
	Verbatim bool           `json:"verbatim"`
	BlockID  string         `json:"block_id"`
	ActionID string         `json:"action_id"`
	Value    string         `json:"value"`
	Style    string         `json:"style"`
	Elements []element      `json:"elements"`
}

// read fills in the message, and returns Slack's code of what is wrong with it, or "".
func (m *Message) read(text, blocksJSON string) string {
	var blocks []element
	switch {
	case text == "" && blocksJSON == "":
		return "no_text"
	case utf8.RuneCountInString(text) > 4000:
		return "msg_too_long"
	case utf8.RuneCountInString(blocksJSON) > 40_000:
		return "msg_blocks_too_long"
	case json.Unmarshal([]byte(cmp.Or(blocksJSON, "[]")), &blocks, json.RejectUnknownMembers(true)) != nil:
		return "invalid_blocks_format"
	}
	m.Markup = []string{text}
	if len(blocks) > 50 || !all(blocks, m.readBlock) {
		return "invalid_blocks"
	}
	return ""
}

func all(elements []element, isValid func(element) bool) bool {
	return !slices.ContainsFunc(elements, func(e element) bool { return !isValid(e) })
}

func (m *Message) readBlock(b element) bool {
	switch b.Type {
	case "header":
		return b.inner().Type == "plain_text" && m.readText(b.inner(), 150)
	case "section":
		return m.readText(b.inner(), 3000)
	case "context":
		return len(b.Elements) > 0 && len(b.Elements) <= 10 && all(b.Elements, func(e element) bool { return m.readText(e, 3000) })
	case "actions":
		return len(b.Elements) > 0 && len(b.Elements) <= 25 && all(b.Elements, m.readButton)
	}
	return false
}

// inner returns an element's text object. One that does not decode has no type.
func (e element) inner() (text element) {
	if json.Unmarshal(e.Text, &text, json.RejectUnknownMembers(true)) != nil {
		return element{}
	}
	return text
}

func (e element) textWithin(limit int) (text string, isValid bool) {
	err := json.Unmarshal(e.Text, &text)
	return text, err == nil && text != "" && utf8.RuneCountInString(text) <= limit
}

func (m *Message) readText(e element, limit int) bool {
	text, isValid := e.textWithin(limit)
	if e.Type == "mrkdwn" {
		m.Markup = append(m.Markup, text)
		return isValid && e.Emoji == nil
	}
	m.Plain = append(m.Plain, text)
	return isValid && e.Type == "plain_text" && !e.Verbatim
}

func (m *Message) readButton(e element) bool {
	label, isValid := e.inner().textWithin(75)
	for _, other := range m.Buttons {
		isValid = isValid && other.ActionID != e.ActionID
	}
	m.Buttons[label] = Button{e.ActionID, e.Value}
	return isValid && e.Type == "button" && e.inner().Type == "plain_text" && len(e.ActionID) <= 255 && len(e.Value) <= 2000 &&
		slices.Contains([]string{"", "primary", "danger"}, e.Style)
}
