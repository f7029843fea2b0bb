package sandbox

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// secretWord ends the name of a setting, a flag or a variable that has a secret.
const secretWord = `(?:key|token|secret|password|passwd|passphrase|credentials?|authorization|authident|cookie|connection_?string|[_.-](?:pass|pwd|pat|auth|dsn|headers))`

var (
	secretName = regexp.MustCompile(`(?i)` + secretWord + `$|^(pass|pat|auth|dsn)(_|$)|(^|_)(key|token|secret|password|credentials?)_|^bundle_\w+__(com|org|io|net|dev)$`)
	// reference matches the ways to name a variable. One with a default value is not among them.
	reference = regexp.MustCompile(`\$\{(\w+(:?-)?|\w+:\w[\w.-]*|[\w.]+)\}|\$[A-Z_][A-Z0-9_]*\b|%\w+%|\{(env|file):[^}]*\}`)
	// harmless matches what may be left of a value without its references, or a variable's bare name.
	harmless = regexp.MustCompile(`^[\s"',:]*((?i:bearer|basic|token|true|false)|[A-Z]+(_[A-Z]+)+)?[\s"',]*$`)
	// embeddedSecret matches a secret in a longer text. The last group that matched has it.
	embeddedSecret = regexp.MustCompile(`://([^/@\s"']+)@|(?i:bearer|authorization:\s*\w+) +([^\s"']{8,}|\$[^\s"']+)|` +
		`(?i:` + secretWord + `)(?:=|: +|"\s+value="|>)["']?([^\s"'&;<]+)|(?i:--[\w-]*` + secretWord + `) +["']?([^\s"']+)|` +
		`\b((?:gh[opsur]_|github_pat_|glpat-|npm_|pypi-|sk-|[sr]k_(?:live|test)_|xox[a-z]-|AKIA|AIza|eyJ)[\w.-]{16,})`)
	// assignment matches a name and its value in INI, YAML, TOML or a .yarnrc.
	assignment  = regexp.MustCompile(`([\w.-]+)["']?(?:\s*[=:]\s*|\s+)("[^"]*"|'[^']*'|[^\s=:{][^\s]*)`)
	randomText  = regexp.MustCompile(`^[\w+=-]*(\d[\w+=-]*[A-Za-z]|[A-Za-z][\w+=-]*\d)[\w+=-]*$`)
	longRun     = regexp.MustCompile(`[A-Za-z0-9]{20}`)
	plainHeader = regexp.MustCompile(`(?i)^(accept.*|content-type|user-agent|.*-version)$`)
	// jsonExtra matches a string, or else a comment or a final comma, which editors allow in their JSON.
	jsonExtra = regexp.MustCompile(`("(?:[^"\\]|\\.)*")|^\x{FEFF}|//.*|/\*(?s:.*?)\*/|,\s*([}\]])`)
)

// withoutTokens returns the text of a settings file, less the tokens that are written out in it. References to variables stay.
func withoutTokens(path string) (_ []byte, hadTokens bool) {
	text := readSmallFile(path)
	if !strings.HasPrefix(filepath.Ext(path), ".json") {
		return withoutSecretLines(text)
	}
	var settings any
	lenient := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	strict := jsonExtra.ReplaceAll(jsonExtra.ReplaceAll(text, []byte("$1$2")), []byte("$1$2")) // a comment may follow a final comma
	if json.Unmarshal(strict, &settings, lenient) != nil {
		return withoutSecretLines(text)
	}
	var c jsonCleaner
	for _, extra := range jsonExtra.FindAll(text, -1) {
		if extra[0] == '/' { // a comment may have an old token
			_, has := withoutSecretLines(extra)
			c.hadTokens = c.hadTokens || has
		}
	}
	cleaned, _ := json.Marshal(c.clean("", settings), lenient) // it has just been parsed
	return cleaned, c.hadTokens
}

func withoutSecretLines(text []byte) (kept []byte, hadTokens bool) {
	for line := range strings.Lines(string(text)) {
		bare := strings.ReplaceAll(reference.ReplaceAllString(line, ""), "<add key=", "<") // in NuGet's XML, that key is a name
		if hasSecretAssignment(bare) || maskEmbedded(bare) != bare {
			hadTokens = true
		} else {
			kept = append(kept, line...)
		}
	}
	return kept, hadTokens
}

// hasSecretAssignment tries every name in a line, since one may be within another's value.
func hasSecretAssignment(line string) bool {
	for {
		at := assignment.FindStringSubmatchIndex(line)
		if at == nil {
			return false
		}
		name, value := line[at[2]:at[3]], line[at[4]:at[5]]
		isAssigned := strings.ContainsAny(line[at[3]:at[4]], "=:") || value[0] == '"' // otherwise it is prose
		if isAssigned && secretName.MatchString(name) && isWrittenOut(value) {
			return true
		}
		line = line[at[4]:]
	}
}

func isWrittenOut(value string) bool {
	return !harmless.MatchString(reference.ReplaceAllString(value, ""))
}

const masked = "hidden"

func maskEmbedded(text string) string {
	return embeddedSecret.ReplaceAllStringFunc(text, func(match string) string {
		for _, secret := range embeddedSecret.FindStringSubmatch(match)[1:] {
			password := secret
			if _, after, hasUser := strings.Cut(secret, ":"); hasUser && strings.HasPrefix(match, "://") {
				password = after
			}
			if isWrittenOut(password) && match != "://git@" {
				at := strings.LastIndex(match, secret)
				return match[:at] + masked + match[at+len(secret):]
			}
		}
		return match
	})
}

// A jsonCleaner drops the members that are secrets, and masks a secret within a longer text.
type jsonCleaner struct{ hadTokens bool }

// clean takes a value, and the name of the member that has it.
func (c *jsonCleaner) clean(parent string, value any) any {
	switch value := value.(type) {
	case string:
		cleaned := maskEmbedded(value)
		c.hadTokens = c.hadTokens || cleaned != value
		return cleaned
	case []any:
		isAfterSecretFlag := false
		for i, item := range value {
			word, _ := item.(string)
			if isAfterSecretFlag && isWrittenOut(word) {
				value[i], c.hadTokens = masked, true
			} else {
				value[i] = c.clean(parent, item)
			}
			isAfterSecretFlag = strings.HasPrefix(word, "-") && !strings.Contains(word, "=") && secretName.MatchString(word)
		}
	case map[string]any:
		for name, member := range value {
			if text, _ := member.(string); isSecretMember(parent, name, text) {
				delete(value, name)
				c.hadTokens = true
			} else if name != "hooks" { // a hook whose command is changed might no longer guard anything
				value[name] = c.clean(name, member)
			}
		}
	}
	return value
}

func isSecretMember(parent, name, text string) bool {
	switch {
	case !isWrittenOut(text):
		return false
	case strings.EqualFold(parent, "headers"):
		return !plainHeader.MatchString(name)
	case parent == "env" || parent == "environment" || parent == "Values":
		return secretName.MatchString(name) || maskEmbedded(text) != text || randomText.MatchString(text) && longRun.MatchString(text)
	}
	return secretName.MatchString(name) && !strings.HasSuffix(name, "Key") || strings.HasSuffix(strings.ToLower(name), "apikey") // editors have settings such as multiCursorKey
}
