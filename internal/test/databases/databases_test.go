package databases

import (
	"os"
	"testing"
)

func TestAPrivateServerLeavesNothingBehind(t *testing.T) {
	var standby *DB
	t.Run("with a standby", func(t *testing.T) { standby = Postgres(t).Standby() })
	if standby == nil {
		t.Skip("there is no PostgreSQL")
	}
	if _, err := os.Stat(standby.server.dir); err == nil {
		t.Error("its folder is still there")
	}
	if standby.server.open(standby.server, standby.Name).Ping() == nil {
		t.Error("it still answers")
	}
}
