// Package mask replaces the secrets that are written in a command or a URL, so that they stay out of the log.
//
// Rules and reviewers see only the masked text. So where a value could be something that runs, or
// names a file or a host, it is left as it is: a secret that shows is the smaller harm.
package mask

import (
	"cmp"
	"slices"

	"github.com/precept-graph/precept/clients/hook/internal/footprint"
)

// Placeholder stands for a secret. It means nothing to a shell.
const Placeholder = "‹secret›"

// A span is the bytes of a text from start up to end.
type span struct{ start, end int }

func (s span) startsIn(other span) bool { return other.start <= s.start && s.start < other.end }

// Command masks a command line for Bash. The result's footprint covers that of the original.
func Command(text string, place footprint.Place) string {
	secrets := parse(text, place).secrets()
	if len(secrets) == 0 {
		return text
	}
	whole := place.Shell(text)
	return replace(text, secrets, func(masked string) bool { return place.Shell(masked).Covers(whole) })
}

// URL masks the credentials in a URL. The result leads to the same host.
func URL(text string) string {
	var secrets []span
	for _, f := range find(text, urlPatterns()) {
		secrets = append(secrets, f.span)
	}
	return replace(text, secrets, func(masked string) bool { return footprint.AddressOf(masked) == footprint.AddressOf(text) })
}

// replace masks all the secrets, or else as many as leave the text faithful.
func replace(text string, secrets []span, faithful func(masked string) bool) string {
	if masked := without(text, secrets); faithful(masked) {
		return masked
	}
	var kept []span
	for _, secret := range secrets {
		if more := append(slices.Clip(kept), secret); faithful(without(text, more)) {
			kept = more
		}
	}
	return without(text, kept)
}

func without(text string, secrets []span) string {
	var masked []byte
	done := 0
	for _, s := range slices.SortedFunc(slices.Values(secrets), func(a, b span) int { return cmp.Compare(a.start, b.start) }) {
		if s.start >= done {
			masked = append(append(masked, text[done:s.start]...), Placeholder...)
		}
		done = max(done, s.end)
	}
	return string(masked) + text[done:]
}
