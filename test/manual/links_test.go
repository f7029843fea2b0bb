package manual

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

// hasAnchor names the headings as GitHub does.
func (p *page) hasAnchor(anchor string) bool {
	return p != nil && slices.ContainsFunc(p.headings, func(heading string) bool {
		return anchor == strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	})
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	t.Parallel()
	pages := map[string]*page{}
	for _, p := range allPages(t) {
		pages[p.path] = p
	}
	indexed := map[string]bool{}
	for _, p := range pages {
		for _, link := range p.links {
			to, err := url.Parse(link.text)
			if err != nil {
				t.Errorf("%s: %v", link.place, err)
				continue
			}
			if to.IsAbs() {
				continue
			}
			target := p.path
			if to.Path != "" {
				target = path.Join(path.Dir(p.path), to.Path)
			}
			indexed[target] = indexed[target] || p.path == "README.md"
			if _, err := os.Stat(filepath.Join(root, target)); err != nil || !filepath.IsLocal(target) {
				t.Errorf("%s: the project has no %s", link.place, target)
			} else if to.Fragment != "" && !pages[target].hasAnchor(to.Fragment) {
				t.Errorf("%s: %s has no heading #%s", link.place, target, to.Fragment)
			}
		}
	}
	for name := range pages {
		if strings.HasPrefix(name, "docs/") && !indexed[name] {
			t.Errorf("the README has no link to %s", name)
		}
	}
}
