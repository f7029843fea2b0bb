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
	// npmSecret matches a line of an .npmrc that has a login written out. One that names a variable has no secret.
	npmSecret = regexp.MustCompile(`(?im)^.*((_auth(Token)?|_password)["']?[ \t]*=[ \t]*["']?[^$\s"']|://[^/@\s$]+@).*$`)
)

// removeTokensFromSettings shows the settings that Claude Code and npm need, without the tokens that they may have.
func (l *layout) removeTokensFromSettings() error {
	for i, file := range []struct {
		path  string
		clean func([]byte) ([]byte, bool)
	}{
		{l.Home + "/.claude/settings.json", withoutTokens},
		{l.Project + "/.claude/settings.local.json", withoutTokens},
		{l.Project + "/.npmrc", withoutNpmLogins},
	} {
		real, _ := filepath.EvalSymlinks(file.path) // there may be none
		text, hadTokens := file.clean(readSmallFile(real))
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

func withoutNpmLogins(settings []byte) (_ []byte, hadTokens bool) {
	return npmSecret.ReplaceAll(settings, nil), npmSecret.Match(settings)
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
