package main

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/server"
)

const (
	adminVariable      = "PRECEPT_ADMIN_TOKEN"
	hashVariable       = "PRECEPT_HASH_KEY"
	checkpointVariable = "PRECEPT_CHECKPOINT_KEY"
)

// A secret is a tenant's value of an environment variable. It may be empty.
type secret struct{ variable, text string }

// secrets returns each tenant's value of a variable: that of its own form or, for the first, of the plain one. No two may be the same.
func (l *tenantList) secrets(base string) (all []secret, _ error) {
	read := func(variable string) secret { return secret{variable, strings.TrimSpace(os.Getenv(variable))} }
	for i, t := range l.all {
		s := read(t.variable(base))
		if i == 0 && s.text == "" {
			s = read(base)
		}
		if j := slices.IndexFunc(all, func(other secret) bool { return other.text == s.text }); j >= 0 && s.text != "" {
			return nil, fmt.Errorf("%s and %s are the same; give the tenants %s and %s each its own", all[j].variable, s.variable, l.all[j].name, t.name)
		}
		all = append(all, s)
	}
	return all, nil
}

func (l *tenantList) adminTokens() ([]secret, error) {
	tokens, err := l.secrets(adminVariable)
	for _, token := range tokens {
		if err := checkToken(token.text); err != nil {
			return nil, fmt.Errorf("%s: %w", token.variable, err)
		}
	}
	return tokens, err
}

// checkExposed refuses an admin token that could be guessed, where other machines can try.
func checkExposed(l net.Listener, admins []secret) error {
	for _, token := range admins {
		if token.text != "" && server.Exposed(l) && server.Guessable(token.text) {
			return fmt.Errorf("%s is easy to guess, and other machines can reach %s; %s, or unset it and use a token that Precept makes", token.variable, l.Addr(), server.TokenAdvice)
		}
	}
	return nil
}

// hashKeys returns each tenant's key for hashed ids. With one key for two, either could find out whom the other's ids stand for.
func (l *tenantList) hashKeys(cmd *cobra.Command) (keys []ingest.HashKey, _ error) {
	const shortest = 16
	given, err := l.secrets(hashVariable)
	for _, s := range given {
		switch {
		case s.variable == hashVariable:
			keys = append(keys, hashKey(cmd))
		case len(s.text) < shortest:
			keys = append(keys, func() ([]byte, error) {
				return nil, fmt.Errorf("the tenant needs a key of its own; start the server with %s set to a random text of at least %d characters", s.variable, shortest)
			})
		default:
			keys = append(keys, func() ([]byte, error) { return []byte(s.text), nil })
		}
	}
	return keys, err
}

// checkpointKey returns the secret behind a tenant's checkpoints. Tenants may share one, since each log derives a key of its own from it.
func (t namedTenant) checkpointKey(cmd *cobra.Command) func() ([]byte, error) {
	key := lastingKey{checkpointVariable, "checkpoint.key", "checkpoints", "keep a copy, and set " + checkpointVariable + " to it on every other replica"}
	if own := t.variable(checkpointVariable); os.Getenv(own) != "" {
		key.variable = own
	}
	return key.reader(cmd)
}
