package slackapp

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"
)

// The ids of the buttons. A button's value is its case's id.
const (
	approveAction = "approve"
	rejectAction  = "reject"
)

const (
	maxHeader  = 150  // characters, by Slack's limit
	maxSection = 1500 // half of Slack's limit, so that the whole message is within its limit too
	maxLine    = 500
)

// A Message is a case as a channel shows it. Any of its texts may be a user's.
type Message struct {
	CaseID, Action, Agent     string
	Amounts, Reasons, Answers []string
	Status                    string
	Link                      string // to the console; it may be empty
	CanApprove, CanReject     bool
}

// Digest tells one message from another.
func (m Message) Digest() []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", m))
	return sum[:]
}

// content draws the message. Only the link is markup; all else is plain_text, in which Slack finds no mention, link or format.
func (m Message) content() slack.MsgOption {
	blocks := []slack.Block{slack.NewHeaderBlock(plain(m.Action, maxHeader))}
	for _, lines := range [][]string{m.Amounts, m.Reasons, append([]string{m.Status}, m.Answers...)} {
		if text := joinLines(lines); text != "" {
			blocks = append(blocks, section(text))
		}
	}
	var buttons []slack.BlockElement
	if m.CanApprove {
		buttons = append(buttons, slack.NewButtonBlockElement(approveAction, m.CaseID, plain("Approve", maxLine)).WithStyle(slack.StylePrimary))
	}
	if m.CanReject {
		buttons = append(buttons, slack.NewButtonBlockElement(rejectAction, m.CaseID, plain("Reject", maxLine)).WithStyle(slack.StyleDanger))
	}
	if len(buttons) > 0 {
		blocks = append(blocks, slack.NewActionBlock("", buttons...))
	}
	foot := []slack.MixedElement{plain("Case "+m.CaseID+", asked by "+m.Agent, maxLine)}
	if m.Link != "" {
		foot = append(foot, slack.NewTextBlockObject(slack.MarkdownType, "<"+slackutilsx.EscapeMessage(m.Link)+"|Open in Precept>", false, true))
	}
	blocks = append(blocks, slack.NewContextBlock("", foot...))
	return slack.MsgOptionCompose(fallback("Case "+m.CaseID+": "+m.Action), slack.MsgOptionBlocks(blocks...))
}

// fallback is what a notification shows.
func fallback(text string) slack.MsgOption {
	return slack.MsgOptionCompose(slack.MsgOptionText(shorten(text, maxLine), true), slack.MsgOptionDisableMarkdown(), slack.MsgOptionParse(false))
}

func section(text string) slack.Block {
	return slack.NewSectionBlock(plain(text, maxSection), nil, nil)
}

func plain(text string, limit int) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, shorten(text, limit), false, false)
}

// joinLines gives each text one line, so that none can pass for another, or reorder what follows it.
func joinLines(texts []string) string {
	isBreak := func(r rune) bool { return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
	var lines []string
	for _, text := range texts {
		lines = append(lines, shorten(strings.Join(strings.FieldsFunc(text, isBreak), " "), maxLine))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func shorten(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}
