package record

import "strings"

// SessionsTarget returns the target of the [LinkAccess] from each session of a provider's subject. It is the node of that caller.
func SessionsTarget(actor string) string { return NodeTarget("Agent/" + actor) }

// NonceKey returns the key of the pointer to the session that an ID token gave.
func NonceKey(subject, nonce string) string { return "nonce/" + digest(subject, nonce) }

// EncodeProfile returns a session's profile. A login with a line break is left out, since no principal's id has one.
func EncodeProfile(displayName string, logins []string) string {
	profile := []string{displayName}
	for _, login := range logins {
		if !strings.Contains(login, "\n") {
			profile = append(profile, login)
		}
	}
	return strings.Join(profile, "\n")
}

// ProfileOf returns the name and the logins in a session's entry. It reports false if they were erased.
func ProfileOf(e *Entry) (displayName string, logins []string, ok bool) {
	if e.GetTextsSeal() != nil {
		return "", nil, false
	}
	lines := strings.Split(e.GetSession().GetProfile(), "\n")
	return lines[0], lines[1:], true
}
