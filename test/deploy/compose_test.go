//go:build deploy && linux

package deploy_test

import (
	"net/url"
	"os"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/precept-graph/precept/internal/test/databases"
	"github.com/precept-graph/precept/internal/test/rig"
)

// newStore returns the URL of an empty database, with no password.
func newStore(t *testing.T) string {
	u, err := url.Parse(databases.Postgres(t).URL)
	rig.Check(t, err)
	u.User, u.RawQuery = url.User(u.User.Username()), "sslmode=disable"
	return u.String()
}

func TestTheComposeFilesAreValidAndTheirReplicasStart(t *testing.T) {
	t.Parallel()
	resolve := func(file string) string {
		cmd := tool("docker-compose", "--file", file, "config")
		cmd.Env = append(os.Environ(), "PRECEPT_ADMIN_TOKEN="+adminToken, "PRECEPT_HASH_KEY="+longKey, "PRECEPT_CHECKPOINT_KEY="+longKey,
			"PRECEPT_POSTGRES_PASSWORD="+databases.Password, "PRECEPT_NEO4J_PASSWORD="+databases.Password)
		return output(t, cmd)
	}
	resolve("compose.neo4j.yaml")
	var project struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
		}
	}
	rig.Check(t, yaml.Unmarshal([]byte(resolve("compose.yaml")), &project))
	store := newStore(t)
	for _, name := range []string{"precept-1", "precept-2"} {
		c, service := newContainer(t), project.Services[name]
		for variable, value := range service.Environment {
			c.Env = append(c.Env, variable+"="+value)
		}
		service.Command[slices.Index(service.Command, "--store")+1] = store
		address, _ := c.serve(service.Command)
		output(t, c.command("verify", "--server", address, "--token", adminToken))
	}
}
