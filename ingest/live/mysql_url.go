package live

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// mysqlConfig reads a URL. Its parameters are spelt as the options of the mysql command.
func mysqlConfig(address string) (*mysql.Config, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "mysql" && u.Scheme != "mariadb" || u.Hostname() == "" || len(u.Path) < 2 || u.Fragment != "" {
		return nil, errors.New("the URL is not valid; write mysql://user:password@host:3306/database, with any special character of the password percent-encoded")
	}
	params, err := url.ParseQuery(u.RawQuery)
	mode, authorities := strings.ToUpper(params.Get("ssl-mode")), params.Get("ssl-ca")
	params.Del("ssl-mode")
	params.Del("ssl-ca")
	if err != nil || len(params) > 0 {
		return nil, errors.New("the URL may have the parameters ssl-mode and ssl-ca; remove any other")
	}

	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")), u.Path[1:]
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	config.Logger = &mysql.NopLogger{}
	config.MultiStatements = true // for our own; a read is prepared, and so is one statement
	if mode == "" && authorities != "" {
		mode = "VERIFY_IDENTITY"
	}
	switch mode {
	case "DISABLED":
	case "", "PREFERRED":
		config.TLSConfig = "preferred"
	case "REQUIRED":
		config.TLSConfig = "skip-verify"
	case "VERIFY_IDENTITY":
		config.TLS = &tls.Config{ServerName: u.Hostname()}
	default:
		return nil, errors.New("ssl-mode is DISABLED, PREFERRED, REQUIRED or VERIFY_IDENTITY")
	}
	if authorities != "" {
		if config.TLS == nil {
			return nil, errors.New("ssl-ca is used only with ssl-mode=VERIFY_IDENTITY; set that, or remove it")
		}
		pem, err := os.ReadFile(authorities)
		config.TLS.RootCAs = x509.NewCertPool()
		if err != nil || !config.TLS.RootCAs.AppendCertsFromPEM(pem) {
			return nil, errors.New("the file in ssl-ca cannot be read, or has no PEM certificate")
		}
	}
	return config, config.Apply(mysql.TinyInt1IsBool(true))
}
