package operator

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/cli/keyfile"
	"github.com/precept-graph/precept/internal/cli/packdir"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/webhook/slackapp"
	"github.com/precept-graph/precept/server"
)

const defaultTenant = "default"

// A namedTenant is a tenant on the command line, with its packs.
type namedTenant struct {
	name        string
	packs       []string
	sourcesFile *string // nil where it has none
	sources     []*live.Source
	// approvalOff ends the need for a second person, as the server starts.
	approvalOff bool
	// stopReading drops the live reads that its sources file lacks.
	stopReading bool
}

// variable returns the tenant's own form of an environment variable, such as PRECEPT_ADMIN_TOKEN_EU.
func (t namedTenant) variable(base string) string {
	return base + "_" + strings.ToUpper(strings.ReplaceAll(t.name, "-", "_"))
}

// A tenantList is what the --tenant and --pack flags say, in their order. It starts with the default tenant.
// The first --tenant renames that one, and so gets any packs that came before it.
type tenantList struct {
	all     []namedTenant
	isNamed bool // a --tenant has been seen
}

func (l *tenantList) addTenant(name string) error {
	if l.isNamed {
		l.all = append(l.all, namedTenant{})
	}
	l.all[len(l.all)-1].name = name
	l.isNamed = true
	return nil
}

func (l *tenantList) addPack(dir string) error {
	last := &l.all[len(l.all)-1]
	last.packs = append(last.packs, dir)
	return nil
}

func (l *tenantList) setSources(path string) error {
	last := &l.all[len(l.all)-1]
	if last.sourcesFile != nil {
		return errors.New("a tenant has one sources file; put all its sources in that")
	}
	last.sourcesFile = &path
	return nil
}

// readSources reads each tenant's sources file.
func (l *tenantList) readSources() (err error) {
	for i := 0; err == nil && i < len(l.all); i++ {
		if t := &l.all[i]; t.sourcesFile != nil {
			t.sources, err = packdir.ReadSources(*t.sourcesFile)
		}
	}
	return err
}

func (l *tenantList) setApprovalOff(text string) (err error) {
	l.all[len(l.all)-1].approvalOff, err = strconv.ParseBool(text)
	return err
}

func (l *tenantList) setStopReading(text string) (err error) {
	l.all[len(l.all)-1].stopReading, err = strconv.ParseBool(text)
	return err
}

func (l *tenantList) check() error {
	for i, t := range l.all {
		j := slices.IndexFunc(l.all[:i], func(other namedTenant) bool { return other.variable("") == t.variable("") })
		switch {
		case !regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`).MatchString(t.name):
			return fmt.Errorf("--tenant %q is not a name; use up to 63 of a-z, 0-9, - and _, starting with a letter or a digit", t.name)
		case j >= 0 && l.all[j].name == t.name:
			return fmt.Errorf("--tenant %s is given twice; give it once, with all its packs after it", t.name)
		case j >= 0:
			return fmt.Errorf("--tenant %s and --tenant %s would share %s; rename one", l.all[j].name, t.name, t.variable(adminVariable))
		}
	}
	return nil
}

// onlyName returns the name of the tenant, for a command that takes just one.
func (l *tenantList) onlyName() (string, error) {
	if len(l.all) > 1 {
		return "", errors.New("--tenant is given more than once; this command takes one")
	}
	return l.all[0].name, l.check()
}

const adminVariable = "PRECEPT_ADMIN_TOKEN"

// A secret is a tenant's value of an environment variable. It may be empty.
type secret struct{ variable, text string }

// secrets returns each tenant's value of a variable, which is in BASE_<NAME> or, for the first tenant, may be in BASE.
// No two may be the same.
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
		if strings.ContainsFunc(token.text, func(r rune) bool { return r <= ' ' || r > '~' }) { // no header could carry it
			return nil, fmt.Errorf("%s: the token has a space, or a character that is not printable ASCII; remove it", token.variable)
		}
	}
	return tokens, err
}

// refuseGuessable refuses an admin token that could be guessed, where other machines can try.
func refuseGuessable(l net.Listener, admins []secret) error {
	for _, token := range admins {
		if token.text != "" && server.Exposed(l) && server.Guessable(token.text) {
			return fmt.Errorf("%s is easy to guess, and other machines can reach %s; %s, or unset it and use a token that Precept makes", token.variable, l.Addr(), server.TokenAdvice)
		}
	}
	return nil
}

// hashKeys returns each tenant's key for hashed ids. If two shared a key, each could find out whom the other's ids stand for.
func (l *tenantList) hashKeys(cmd *cobra.Command) (keys []ingest.HashKey, _ error) {
	secrets, err := l.secrets(keyfile.HashVariable)
	for _, s := range secrets {
		switch {
		case s.variable == keyfile.HashVariable:
			keys = append(keys, keyfile.Hash(cmd))
		case len(s.text) < keyfile.MinLength:
			keys = append(keys, func() ([]byte, error) {
				return nil, fmt.Errorf("the tenant needs a key of its own; start the server with %s set to a random text of at least %d characters", s.variable, keyfile.MinLength)
			})
		default:
			keys = append(keys, func() ([]byte, error) { return []byte(s.text), nil })
		}
	}
	return keys, err
}

// checkpointKey returns the secret behind a tenant's checkpoints. Tenants may share one, since each log derives a key of its own from it.
func (t namedTenant) checkpointKey(cmd *cobra.Command) func() ([]byte, error) {
	if own := t.variable(keyfile.CheckpointVariable); os.Getenv(own) != "" {
		return keyfile.Checkpoint(cmd, own)
	}
	return keyfile.Checkpoint(cmd, keyfile.CheckpointVariable)
}

// slackApps returns each tenant's Slack app, or nil. If two shared one, each tenant's admin could post into the other's channels.
func (l *tenantList) slackApps() ([]*slackapp.App, error) {
	const urlVariable = "PRECEPT_SLACK_API_URL"
	tokens, tokenErr := l.secrets(slackapp.TokenVariable)
	secrets, secretErr := l.secrets(slackapp.SecretVariable)
	apiURL := cmp.Or(os.Getenv(urlVariable), slackapp.DefaultURL)
	if err := cmp.Or(tokenErr, secretErr, access.CheckURL(urlVariable, apiURL)); err != nil {
		return nil, err
	}
	apps := make([]*slackapp.App, len(l.all))
	for i, token := range tokens {
		switch secret := secrets[i]; {
		case token.text == "" && secret.text == "":
		case token.text == "" || len(secret.text) < keyfile.MinLength:
			return nil, fmt.Errorf("the tenant %s has half a Slack app; set %s to its bot token, and %s to its whole signing secret",
				l.all[i].name, token.variable, secret.variable)
		default:
			apps[i] = slackapp.New(apiURL, token.text, secret.text)
		}
	}
	return apps, nil
}
