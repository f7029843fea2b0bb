package signin

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
)

const secretPrefix = "PRECEPT_OIDC_SECRET_"

// secretNamePattern has no underscore, so that a name cannot reach another secret's _ISSUER or _FILE.
var secretNamePattern = regexp.MustCompile(`^[A-Z][A-Z0-9]{0,19}$`)

// clientSecret returns a client's secret from the server's environment. A tenant's admin gives the name,
// but whoever runs the server says which issuer the secret is for, and it goes to no other.
func clientSecret(name, issuer string) (string, error) {
	if !secretNamePattern.MatchString(name) { // it is not quoted, since it may be the secret itself
		return "", errors.New("give the NAME in the server's variable " + secretPrefix + "NAME, of up to 20 capitals and digits, and never the secret itself")
	}
	variable := secretPrefix + name
	if os.Getenv(variable+"_ISSUER") != issuer {
		return "", fmt.Errorf("the server has no such secret for this issuer; start it with %s, and with %[1]s_ISSUER=%s", variable, issuer)
	}
	secret := os.Getenv(variable)
	if path := os.Getenv(variable + "_FILE"); secret == "" && path != "" {
		text, err := os.ReadFile(path)
		if err != nil {
			return "", fmt.Errorf("the server cannot read the file that %s_FILE names; check its path and its mode", variable)
		}
		secret = string(text)
	}
	if secret = strings.TrimSpace(secret); secret == "" {
		return "", fmt.Errorf("the secret is empty; start the server with it in %s, or in a file that %[1]s_FILE names", variable)
	}
	return secret, nil
}
