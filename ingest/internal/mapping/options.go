package mapping

import (
	"maps"
	"slices"
	"strings"

	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/internal/base/input"
)

// loadOptions returns, by key, the options that one load may override.
func loadOptions(o *rows.Options) map[string]*string {
	return map[string]*string{
		"format": &o.Format, "encoding": &o.Encoding, "delimiter": &o.Delimiter, "sheet": &o.Sheet, "decimal": &o.Decimal,
		"date_order": &o.DateOrder, "timezone": &o.Timezone, "skip_rows": &o.SkipRows, "skip_footer": &o.SkipFooter,
		"percent": &o.Percent, "first_year": &o.FirstYear,
	}
}

func optionKeys() []string { return slices.Sorted(maps.Keys(loadOptions(&rows.Options{}))) }

func parseOptions(keys map[string]input.Node) rows.Options {
	o := rows.Options{Header: texts(keys["header"]), Nulls: texts(keys["nulls"]), Within: keys["within"].String()}
	for key, option := range loadOptions(&o) {
		*option = keys[key].String()
	}
	if key, err := o.Check(); err != nil {
		keys[key].Errorf("%v", err)
	}
	return o
}

func texts(n input.Node) (all []string) {
	for _, item := range n.List() {
		all = append(all, item.String())
	}
	return all
}

// OverrideOptions returns a map's options with those of one load in their place.
func OverrideOptions(o rows.Options, overrides map[string]string) (rows.Options, error) {
	options := loadOptions(&o)
	for _, key := range slices.Sorted(maps.Keys(overrides)) {
		if options[key] == nil {
			return o, input.Errorf("there is no option %s%s", input.Quote(key), input.Hint(key, optionKeys()))
		}
		*options[key] = overrides[key]
	}
	if key, err := o.Check(); err != nil {
		return o, input.Errorf("--%s: %v", strings.ReplaceAll(key, "_", "-"), err)
	}
	return o, nil
}
