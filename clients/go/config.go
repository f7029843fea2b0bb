package precept

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// DefaultServer is where `precept serve` listens unless it is told otherwise.
const DefaultServer = "127.0.0.1:7450"

const defaultTimeout = 10 * time.Second

// A Config says where Precept is, and who is asking.
type Config struct {
	// Server is host:port. The default is [DefaultServer].
	Server string
	// Token is the agent's.
	Token string
	// ExecutorToken redeems permits and reports outcomes. Without it the client does
	// neither, and refuses an action whose permit must be redeemed.
	ExecutorToken string
	// TLS is nil for plaintext.
	TLS *tls.Config
	// Timeout bounds each request to Precept, with all its retries. The default is ten seconds.
	Timeout time.Duration
}

// FromEnv reads PRECEPT_SERVER, PRECEPT_TOKEN and PRECEPT_EXECUTOR_TOKEN, and for
// TLS, PRECEPT_TLS, PRECEPT_CA, PRECEPT_CERT and PRECEPT_KEY. Any of the files turns TLS on.
func FromEnv() (Config, error) {
	c := Config{Server: os.Getenv("PRECEPT_SERVER"), Token: os.Getenv("PRECEPT_TOKEN"), ExecutorToken: os.Getenv("PRECEPT_EXECUTOR_TOKEN")}
	ca, cert, key := os.Getenv("PRECEPT_CA"), os.Getenv("PRECEPT_CERT"), os.Getenv("PRECEPT_KEY")
	secure, err := strconv.ParseBool(cmp.Or(os.Getenv("PRECEPT_TLS"), "false"))
	if err != nil {
		return Config{}, fmt.Errorf("PRECEPT_TLS is %q; set it to true or false", os.Getenv("PRECEPT_TLS"))
	}
	if secure || ca+cert+key != "" {
		if c.TLS, err = loadTLS(ca, cert, key); err != nil {
			return Config{}, err
		}
	}
	return c, nil
}

func loadTLS(ca, cert, key string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca != "" {
		config.RootCAs = x509.NewCertPool()
		if text, err := os.ReadFile(ca); err != nil || !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("PRECEPT_CA: %w; name a PEM file of authorities", cmp.Or(err, errors.New(ca+" holds no certificate")))
		}
	}
	if cert+key != "" {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("PRECEPT_CERT and PRECEPT_KEY: %w; name a PEM certificate with one, and its private key with the other", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// isInvalidToken reports whether a token has a character that no header could carry.
func isInvalidToken(token string) bool {
	return strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })
}
