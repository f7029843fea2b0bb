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
	original := place.Shell(text)
	return maskWhere(text, secrets, func(masked string) bool { return place.Shell(masked).Covers(original) })
}

// URL masks the credentials in a URL. The result leads to the same host.
func URL(text string) string {
	var secrets []span
	for _, m := range find(text, urlPatterns()) {
		secrets = append(secrets, m.span)
	}
	return maskWhere(text, secrets, func(masked string) bool { return footprint.AddressOf(masked) == footprint.AddressOf(text) })
}

// maskWhere masks all the secrets if keepsMeaning accepts the result. Otherwise it masks as many as keepsMeaning accepts.
func maskWhere(text string, secrets []span, keepsMeaning func(masked string) bool) string {
	if masked := maskAll(text, secrets); keepsMeaning(masked) {
		return masked
	}
	var accepted []span
	for _, secret := range secrets {
		if more := append(slices.Clip(accepted), secret); keepsMeaning(maskAll(text, more)) {
			accepted = more
		}
	}
	return maskAll(text, accepted)
}

func maskAll(text string, secrets []span) string {
	var masked []byte
	copiedUpTo := 0
	for _, s := range slices.SortedFunc(slices.Values(secrets), func(a, b span) int { return cmp.Compare(a.start, b.start) }) {
		if s.start >= copiedUpTo {
			masked = append(append(masked, text[copiedUpTo:s.start]...), Placeholder...)
		}
		copiedUpTo = max(copiedUpTo, s.end)
	}
	return string(masked) + text[copiedUpTo:]
}
