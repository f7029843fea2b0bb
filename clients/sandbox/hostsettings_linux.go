package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// settingsFiles are those that tools need, and in which people write tokens, by name in lower case.
// A name with a list counts only in a folder with one of those names.
var settingsFiles = map[string][]string{
	".npmrc": nil, ".yarnrc": nil, ".yarnrc.yml": nil, "bunfig.toml": nil, ".bunfig.toml": nil,
	"pip.conf": nil, "uv.toml": nil, "gradle.properties": nil, "local.properties": nil, "nuget.config": nil,
	".mcp.json": nil, "mcp.json": nil, "mcp_config.json": nil, "opencode.json": nil, "opencode.jsonc": nil, ".aider.conf.yml": nil,
	"local.settings.json": nil,
	"settings.json":       {".claude", ".gemini", ".vscode", ".zed"},
	"settings.local.json": {".claude"},
	"launch.json":         {".vscode"},
	"settings.xml":        {".m2", ".mvn"},
	"config.toml":         {".cargo", ".codex"},
	"credentials.toml":    {".cargo"},
	"config":              {".bundle"},
}

func isSettingsFile(dir, name string) bool {
	folders, ok := settingsFiles[strings.ToLower(name)]
	return ok && (folders == nil || slices.Contains(folders, filepath.Base(dir)))
}

// removeTokensFromSettings shows a read-only copy, without the tokens, in place of each settings file that has any.
func (l *layout) removeTokensFromSettings() error {
	// The two of Claude Code's may be under a link, which the scan does not follow.
	paths := append([]string{l.Home + "/.claude/settings.json", l.Project + "/.claude/settings.local.json"}, l.found.settings...)
	for i, path := range paths {
		text, hadTokens := withoutTokens(path)
		if !hadTokens {
			continue
		}
		real, err := filepath.EvalSymlinks(path)
		source := l.journal.path(fmt.Sprint("settings-", i))
		if err != nil {
			return err
		} else if err := os.WriteFile(source, text, 0o600); err != nil {
			return err
		}
		for _, place := range l.mounts.showing(real) {
			l.mounts.add(mount{path: place.path, source: source})
			if !isWithinAny(real, l.roots) {
				continue
			}
			l.ignored = append(l.ignored, real)
			if err := l.guarded.add(place.source, false); err != nil {
				return err
			}
		}
	}
	return nil
}
