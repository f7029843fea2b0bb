package console

import (
	"bytes"
	"embed"
	"html/template"
	"log/slog"
	"net/http"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/base/record"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

//go:embed templates static
var files embed.FS

// A page is a template's name with what it shows.
type page struct {
	template       string
	Title, Section string
	Data           any

	// The rest is for the frame around it.
	Body     template.HTML
	Who      *v1.WhoAmIResponse
	Sections []section
	Theme    string
	Release  string
}

func parseTemplates() *template.Template {
	return template.Must(template.New("").Funcs(new(handler).functions()).ParseFS(files, "templates/*.html"))
}

func (h *handler) functions() template.FuncMap {
	return template.FuncMap{
		"may": h.may, "href": h.href, "here": h.here, "param": func(name string) string { return h.query.Get(name) },
		"link": link, "decisionLink": decisionLink, "entityLink": entityLink, "policyLink": policyLink, "ruleLink": ruleLink,
		"proposalLink": proposalLink, "factLink": factLink, "reliedLink": reliedLink, "readingLink": readingLink,
		"enumText": enumText, "slug": slug, "title": title, "clip": clip, "number": number, "count": count, "percent": percent,
		"shortTime": shortTime, "fullTime": fullTime, "formatDuration": formatDuration, "ago": ago, "milliseconds": milliseconds, "briefReasons": record.BriefReasons,
		"formatStakes": formatStakes,
		"join":         strings.Join, "contains": strings.Contains, "fields": strings.Fields, "truncate": h.truncate, "inputType": inputType,
		"claims": claims, "factClaims": factClaims, "validity": validity, "yaml": yamlLines, "diff": diffLines,
		"supportingFacts": supportingFacts, "readingQuestion": readingQuestion, "readingAnswer": readingAnswer, "optionParts": optionParts,
		"answeringSources": answeringSources, "unlistedDecisions": unlistedDecisions,
		"signedInAs": h.signedInAs, "rejectedByUser": rejectedByUser, "lacksApprovals": lacksApprovals,
		"attemptsLink": attemptsLink, "withDecisionLinks": h.withDecisionLinks,
		"stepsAmong": stepsAmong, "decisionsAmong": decisionsAmong,
		"justAnswered": func() bool { return h.justAnswered },
		"pair":         func(a, b any) any { return struct{ A, B any }{a, b} },
	}
}

func (h *handler) show(p page) error { return h.render(http.StatusOK, p) }

// render writes nothing unless the whole page could be drawn.
func (h *handler) render(code int, p page) error {
	p.Who = h.who
	p.Sections = h.sections()
	p.Release = h.release
	if theme, err := h.r.Cookie("precept_theme"); err == nil && (theme.Value == "light" || theme.Value == "dark") {
		p.Theme = theme.Value
	}
	var body, framed bytes.Buffer
	t, err := h.templates.Clone()
	if err == nil {
		err = t.Funcs(h.functions()).ExecuteTemplate(&body, p.template, p.Data)
	}
	if err == nil {
		p.Body = template.HTML(body.String())
		err = t.ExecuteTemplate(&framed, "frame", p)
	}
	if err != nil {
		slog.Error("a page cannot be drawn", "page", p.template, "error", err)
		return status.Error(codes.Internal, "The page cannot be drawn. The server's log has the cause.")
	}
	h.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	h.w.WriteHeader(code)
	// The templates have escaped markup in users' text. This escapes control characters, for every page in one place.
	_ = h.write([]byte(escapeControls(framed.String(), "\n\t"))) // it fails only when the client has gone
	return nil
}
