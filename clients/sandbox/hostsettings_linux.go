package sandbox

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var (
	secretVariable  = regexp.MustCompile(`(?i)(^|_)((API)?KEY|TOKEN|SECRET|PASS(WORD|WD)?|PAT|CREDENTIALS?|HEADERS)(_|$)`)
	urlWithPassword = regexp.MustCompile(`://[^/@\s]+@`)
)

// removeTokensFromSettings shows Claude Code's personal settings, which the hook needs, without the tokens that their "env" may have.
func (l *layout) removeTokensFromSettings() error {
	for i, path := range []string{l.Home + "/.claude/settings.json", l.Project + "/.claude/settings.local.json"} {
		real, _ := filepath.EvalSymlinks(path) // there may be none
		text, hadTokens := withoutTokens(readSmallFile(real))
		if !hadTokens {
			continue
		}
		source := l.journal.path(fmt.Sprint("settings-", i))
		if err := os.WriteFile(source, text, 0o600); err != nil {
			return err
		}
		for _, place := range l.mounts.showing(real) {
			l.mounts.add(mount{path: place.path, source: source})
		}
		if isWithinAny(real, l.roots) {
			l.ignored = append(l.ignored, real)
		}
	}
	return nil
}

func withoutTokens(settings []byte) (_ []byte, hadTokens bool) {
	var all, env map[string]jsontext.Value
	lenient := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if json.Unmarshal(settings, &all, lenient) != nil || json.Unmarshal(all["env"], &env, lenient) != nil {
		return nil, false
	}
	before := len(env)
	maps.DeleteFunc(env, func(name string, value jsontext.Value) bool {
		return secretVariable.MatchString(name) || urlWithPassword.Match(value)
	})
	all["env"], _ = json.Marshal(env, lenient) // both have just been parsed
	text, _ := json.Marshal(all, lenient)
	return text, len(env) < before
}
