package show

import (
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// pagedTable is [table] with a last line that says whether there are more rows.
func pagedTable(rows [][]string, nextPageToken string) []string {
	if nextPageToken != "" {
		return append(table(rows...), "… there are more; raise --limit")
	}
	return table(rows...)
}

// table returns rows, all of one length, in aligned columns.
func table(rows ...[]string) (lines []string) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(escape(cell)))
		}
	}
	for _, row := range rows {
		var b strings.Builder
		for i, cell := range row {
			cell = escape(cell)
			b.WriteString(cell + strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)+2))
		}
		lines = append(lines, strings.TrimRight(b.String(), " "))
	}
	return lines
}

// labelled returns a label with its values as one part of a line, or nothing where there are none.
func labelled(label string, values ...string) []string {
	if text := strings.Join(values, ", "); text != "" {
		return []string{label + " " + text}
	}
	return nil
}

// formatTime returns a time to the second, or "" for none.
func formatTime(at *timestamppb.Timestamp) string {
	if at == nil {
		return ""
	}
	return at.AsTime().Format(time.RFC3339)
}

func prefixed(prefix string, texts []string) (lines []string) {
	for _, text := range texts {
		lines = append(lines, prefix+text)
	}
	return lines
}

func indent(lines []string) []string { return prefixed("  ", lines) }
