package footprint

import (
	"regexp"
	"strings"
)

// byExtension matches the filters that mean the same to every search tool, such as *.go, **/*_test.go and *.{ts,tsx}.
var byExtension = regexp.MustCompile(`^(?:\*\*/)?([\w*.-]*)(?:\{([\w,]+)\})?$`)

// searching returns the reach of a search through the files that match any filter. One that it cannot read matches all.
func searching(filters ...string) reach {
	r := reach{deep: true}
	for _, filter := range filters {
		m := byExtension.FindStringSubmatch(filter)
		if m == nil || m[1]+m[2] == "" {
			return reach{deep: true}
		}
		for ending := range strings.SplitSeq(m[2], ",") {
			r.only = append(r.only, m[1]+ending)
		}
	}
	return r
}
