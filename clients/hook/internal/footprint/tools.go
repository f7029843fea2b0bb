package footprint

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Read is the footprint of a tool that reads one file.
func (p Place) Read(name string) Footprint {
	t := &collector{Place: p}
	t.addRead(name, extent{})
	return t.Footprint
}

// Write is the footprint of a tool that writes one file.
func (p Place) Write(name string) Footprint {
	t := &collector{Place: p}
	for _, name := range t.spellings(name) {
		t.addPath(&t.Writes, name, extent{})
		t.addLink(name)
	}
	return t.Footprint
}

// Search is the footprint of a tool that reads the files under a folder whose names match a filter, which may be empty.
func (p Place) Search(dir, filter string) Footprint {
	t := &collector{Place: p}
	t.addRead(dir, searchExtent(filter))
	return t.Footprint
}

// List is the footprint of a tool that lists the names under a folder that match a pattern.
func (p Place) List(dir, pattern string) Footprint {
	t := &collector{Place: p}
	fixed := pattern
	if i := strings.IndexAny(pattern, `*?[{(\`); i >= 0 {
		fixed = pattern[:strings.LastIndex(pattern[:i], "/")+1]
	}
	if rest := pattern[len(fixed):]; strings.Contains(rest, "..") || strings.Contains(rest, "{/") || strings.Contains(rest, ",/") {
		t.unseen("where the pattern %s leads", pattern)
	}
	if !filepath.IsAbs(fixed) && !strings.HasPrefix(fixed, "~") && dir != "" {
		fixed = dir + "/" + fixed
	}
	t.addRead(fixed, extent{})
	return t.Footprint
}

// Fetch is the footprint of a tool that gets a URL.
func Fetch(url string) Footprint { return Footprint{Addresses: []Address{AddressOf(url)}} }

// addRead lists a path that a tool was given to read.
func (t *collector) addRead(name string, r extent) {
	for _, name := range t.spellings(name) {
		t.addPath(&t.Reads, name, r)
	}
}

// spellings returns the absolute paths that a tool may take a name for: it may trim it, and reads a "~".
func (t *collector) spellings(name string) (names []string) {
	trimmed := strings.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
	for _, name := range slices.Compact([]string{name, trimmed}) {
		if name == "~" || strings.HasPrefix(name, "~/") {
			name = t.Home + name[1:]
		} else if strings.HasPrefix(name, "~") {
			t.unseen("where %s leads", name)
		}
		names = append(names, absolute(t.Dir, name))
	}
	return names
}
