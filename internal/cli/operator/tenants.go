package operator

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const defaultTenant = "default"

// A namedTenant is a tenant on the command line, with its packs.
type namedTenant struct {
	name  string
	packs []string
	// approvalOff ends the need for a second person, as the server starts.
	approvalOff bool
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

func (l *tenantList) setApprovalOff(text string) (err error) {
	l.all[len(l.all)-1].approvalOff, err = strconv.ParseBool(text)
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
