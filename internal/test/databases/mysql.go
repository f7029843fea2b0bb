package databases

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"
)

var mySQL = product{
	scheme: "mysql", killSignal: "KILL",
	// Connecting takes some right. The last is for live reads, and only MariaDB reads its comment.
	createUser: "create user USER identified by 'PASSWORD'; grant show view on DATABASE.* to USER; grant /*M! replica monitor, */ replication client on *.* to USER",
	open: func(s *server, database string) *sql.DB {
		config := mysql.NewConfig()
		config.User, config.Passwd, config.Addr, config.DBName = adminUser, Password, "127.0.0.1:"+s.port, database
		config.MultiStatements, config.Logger = true, &mysql.NopLogger{}
		connector, _ := mysql.NewConnector(config) // the configuration is valid
		return sql.OpenDB(connector)
	},
	drop: func(admin *sql.DB, database string) error {
		_, err := admin.Exec("set lock_wait_timeout = 30; drop database if exists " + database)
		return err
	},
}

var sharedMySQL = sync.OnceValues(startMySQL)

// MySQL returns a new database on MySQL or, where only that is installed, on MariaDB.
func MySQL(t testing.TB) *DB {
	t.Helper()
	return newDB(t, sharedMySQL)
}

// PrivateMySQL is [MySQL] on a server of the test's own, whose global settings it may change. That takes seconds.
func PrivateMySQL(t testing.TB) *DB {
	t.Helper()
	return newDB(t, forTest(t, startMySQL))
}

func startMySQL() (*server, error) {
	program, err := findProgram("mysqld")
	if err != nil {
		return nil, err
	}
	s, err := newServer(mySQL)
	if err != nil {
		return nil, err
	}
	users := fmt.Sprintf("create user %[1]s identified by '%[2]s';\ngrant all on *.* to %[1]s with grant option;\n", adminUser, Password)
	if err := os.WriteFile(s.dir+"/users.sql", []byte(users), 0o644); err != nil {
		return nil, err
	}
	options := []string{"--no-defaults", "--datadir=" + s.dir + "/data", "--skip-log-bin", "--skip-name-resolve", "--performance-schema=OFF",
		"--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=OFF"}
	prepare := fmt.Sprintf("%q %s --initialize-insecure", program, strings.Join(options, " "))
	if target, _ := filepath.EvalSymlinks(program); filepath.Base(target) == "mariadbd" {
		prepare = "mariadb-install-db " + strings.Join(options, " ") + " --skip-test-db"
	}
	options = append(options, "--port="+s.port, "--bind-address=127.0.0.1", "--socket="+s.dir+"/socket", "--loose-mysqlx=OFF", "--init-file="+s.dir+"/users.sql")
	return s, s.start(prepare, append([]string{program}, options...)...)
}
