package proxy

import (
	"encoding/base64"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestMasksHoldWhereverAStreamIsSplit(t *testing.T) {
	const value = "abab?abab>secret~value"
	m := masksFor(value, newStandIn(len(value)))
	for _, before := range []string{"", "a", "ab", "abab?ab"} {
		for _, encode := range []func([]byte) string{func(b []byte) string { return string(b) }, base64.StdEncoding.EncodeToString, base64.URLEncoding.EncodeToString} {
			text := encode([]byte(before + value + value + "abab"))
			want := m.applyTo(text)
			if want == text || len(want) != len(text) || strings.Contains(want, "secret") {
				t.Errorf("%s became %s", text, want)
			}
			for at := range len(text) {
				split := io.MultiReader(strings.NewReader(text[:at]), strings.NewReader(text[at:]))
				if err := iotest.TestReader(&maskingReader{from: split, masks: m}, []byte(want)); err != nil {
					t.Fatalf("split at %d: %v", at, err)
				}
				split = io.MultiReader(strings.NewReader(text[:at]), iotest.OneByteReader(strings.NewReader(text[at:])))
				got, _ := io.ReadAll(&maskingReader{from: split, masks: m, leeway: 3})
				if len(got) != len(text) || m.applyTo(string(got)) != string(got) {
					t.Fatalf("with leeway, split at %d: %s", at, got)
				}
			}
		}
	}
}
