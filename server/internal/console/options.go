package console

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// An optionRow is an option as a principal's page shows it.
type optionRow struct{ Outlook, Class, Args, Details string }

func optionParts(o *v1.Option) optionRow {
	row := map[v1.Outlook]optionRow{
		v1.Outlook_OUTLOOK_OPEN: {Outlook: "Open", Class: "allow"}, v1.Outlook_OUTLOOK_NEEDS_REVIEW: {Outlook: "Needs review", Class: "review"},
		v1.Outlook_OUTLOOK_CLOSED: {Outlook: "Closed", Class: "deny"}, v1.Outlook_OUTLOOK_DEPENDS: {Outlook: "Depends", Class: "unknown"},
	}[o.GetOutlook()]
	var args []string
	for _, name := range slices.Sorted(maps.Keys(o.GetArgs().GetFields())) {
		args = append(args, name+" "+o.GetArgs().GetFields()[name].GetStringValue())
	}
	row.Args = strings.Join(args, ", ")

	// The text is the action, its arguments as JSON, a colon, and then the sentences.
	rest := strings.TrimPrefix(o.GetText(), o.GetAction())
	decoder := jsontext.NewDecoder(strings.NewReader(rest))
	if decoder.SkipValue() == nil {
		rest = strings.TrimPrefix(rest[decoder.InputOffset():], ": ")
	}
	row.Details = strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(rest, "Open."), "Not possible."))
	return row
}
