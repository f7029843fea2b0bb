package footprint

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Read is the footprint of a tool that reads one file.
func (p Place) Read(name string) Footprint {
	c := &collector{Place: p}
	c.addRead(name, extent{})
	return c.Footprint
}

// Write is the footprint of a tool that writes one file.
func (p Place) Write(name string) Footprint {
	c := &collector{Place: p}
	for _, name := range c.spellings(name) {
		c.addPath(&c.Writes, name, extent{})
		c.addLink(name)
	}
	return c.Footprint
}

// Search is the footprint of a tool that reads the files under a folder whose names match a filter, which may be empty.
func (p Place) Search(dir, filter string) Footprint {
	c := &collector{Place: p}
	c.addRead(dir, searchExtent(filter))
	return c.Footprint
}

// List is the footprint of a tool that lists the names under a folder that match a pattern.
func (p Place) List(dir, pattern string) Footprint {
	c := &collector{Place: p}
	fixed := pattern
	if i := strings.IndexAny(pattern, `*?[{(\`); i >= 0 {
		fixed = pattern[:strings.LastIndex(pattern[:i], "/")+1]
	}
	if rest := pattern[len(fixed):]; strings.Contains(rest, "..") || strings.Contains(rest, "{/") || strings.Contains(rest, ",/") {
		c.unseen("where the pattern %s leads", pattern)
	}
	if !filepath.IsAbs(fixed) && !strings.HasPrefix(fixed, "~") && dir != "" {
		fixed = dir + "/" + fixed
	}
	for _, name := range c.spellings(fixed) {
		c.look("/", name)
	}
	return c.Footprint
}

// Fetch is the footprint of a tool that gets a URL.
func Fetch(url string) Footprint { return Footprint{Addresses: []Address{AddressOf(url)}} }

// addRead lists a path that a tool was given to read.
func (c *collector) addRead(name string, ext extent) {
	for _, name := range c.spellings(name) {
		c.addPath(&c.Reads, name, ext)
	}
}

// spellings returns the absolute paths that a tool may take a name for: it may trim it, and reads a "~".
func (c *collector) spellings(name string) (names []string) {
	trimmed := strings.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
	for _, name := range slices.Compact([]string{name, trimmed}) {
		if name == "~" || strings.HasPrefix(name, "~/") {
			name = c.Home + name[1:]
		} else if strings.HasPrefix(name, "~") {
			c.unseen("where %s leads", name)
		}
		names = append(names, absolute(c.Dir, name))
	}
	return names
}
