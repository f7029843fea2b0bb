// Package precept puts Precept in the path of a tool call: a function that [Guard]
// has wrapped runs only when Precept has allowed it, with the arguments that Precept saw.
//
// It decides nothing itself. The rest of the API is left to the generated clients, on [Client.Conn].
package precept

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A Client asks one server on behalf of one agent. It is safe for concurrent use.
type Client struct {
	config Config
	conn   *grpc.ClientConn
}

// Connect is [New] with the settings of [FromEnv], which must include the agent's token.
func Connect() (*Client, error) {
	config, err := FromEnv()
	if err != nil {
		return nil, err
	} else if strings.TrimSpace(config.Token) == "" {
		return nil, errNoToken
	}
	return New(config)
}

var errNoToken = errors.New("there is no agent's token; set PRECEPT_TOKEN to one from `precept grant`")

// New returns a client. It connects when it is first used, and again whenever it must.
func New(config Config) (*Client, error) {
	config.Server = cmp.Or(config.Server, DefaultServer)
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	config.Token, config.ExecutorToken = strings.TrimSpace(config.Token), strings.TrimSpace(config.ExecutorToken)
	config.ConfirmerToken = cmp.Or(strings.TrimSpace(config.ConfirmerToken), config.ExecutorToken)
	switch _, _, err := net.SplitHostPort(config.Server); {
	case err != nil || strings.Contains(config.Server, "/"):
		return nil, fmt.Errorf("the server %q is not host:port; write it like %s", config.Server, DefaultServer)
	case isInvalidToken(config.Token):
		return nil, errors.New("the token has a space, or a character that is not printable ASCII; remove it")
	case isInvalidToken(config.ExecutorToken):
		return nil, errors.New("the executor's token has a space, or a character that is not printable ASCII; remove it")
	case isInvalidToken(config.ConfirmerToken):
		return nil, errors.New("the confirmer's token has a space, or a character that is not printable ASCII; remove it")
	case config.Timeout < 0:
		return nil, fmt.Errorf("the timeout is %s; give one above zero", config.Timeout)
	}
	creds := insecure.NewCredentials()
	if config.TLS != nil {
		creds = credentials.NewTLS(config.TLS)
	}
	// Left alone, gRPC would go on refusing for up to two minutes after a server has come back.
	reconnect := backoff.Config{BaseDelay: firstPause, Multiplier: 2, Jitter: 0.2, MaxDelay: maxPause}
	conn, err := grpc.NewClient("passthrough:///"+config.Server, grpc.WithTransportCredentials(creds),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 20 * time.Second}))
	if err != nil {
		return nil, err
	}
	return &Client{config, conn}, nil
}

// As returns a client that asks with another token, such as a task credential.
// It shares this one's connection and executor, so closing either closes both.
func (c *Client) As(token string) *Client {
	other := *c
	other.config.Token = strings.TrimSpace(token)
	return &other
}

// WhoAmI tells what the agent's token is for, and which actions it may propose.
func (c *Client) WhoAmI(ctx context.Context) (*preceptv1.WhoAmIResponse, error) {
	res, err := send(ctx, c, 0, preceptv1.NewAccessServiceClient(c.Conn()).WhoAmI, &preceptv1.WhoAmIRequest{})
	if err == nil && res.GetGrant().GetName() == "" {
		return nil, errors.New("the answer names nobody")
	}
	return res, err
}

// Conn is for the generated clients in proto/precept/v1. It adds the token to each call, and no deadline or retry.
func (c *Client) Conn() grpc.ClientConnInterface { return bearer{c.conn, c.config.Token} }

// Close ends the connection.
func (c *Client) Close() error { return c.conn.Close() }

// String names the server, and keeps the tokens out of logs.
func (c *Client) String() string { return "Precept at " + c.config.Server }

func (c *Client) executor() grpc.ClientConnInterface { return bearer{c.conn, c.config.ExecutorToken} }

// A bearer sends one token, in place of any that the context has. The API has no streams.
type bearer struct {
	grpc.ClientConnInterface
	token string
}

func (b bearer) Invoke(ctx context.Context, method string, req, res any, opts ...grpc.CallOption) error {
	md, _ := metadata.FromOutgoingContext(ctx)
	md = md.Copy()
	md.Set("authorization", "Bearer "+b.token)
	return b.ClientConnInterface.Invoke(metadata.NewOutgoingContext(ctx, md), method, req, res, opts...)
}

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
	// ConfirmerToken relays the customer's answers. The default is ExecutorToken. The agent's own is never used.
	ConfirmerToken string
	// TLS is nil for plaintext.
	TLS *tls.Config
	// Timeout bounds each request to Precept, with all its retries. The default is ten seconds.
	Timeout time.Duration
}

// FromEnv reads PRECEPT_SERVER, PRECEPT_TOKEN, PRECEPT_EXECUTOR_TOKEN and PRECEPT_CONFIRMER_TOKEN, and for
// TLS, PRECEPT_TLS, PRECEPT_CA, PRECEPT_CERT and PRECEPT_KEY. Any of the files turns TLS on.
func FromEnv() (Config, error) {
	c := Config{
		Server: os.Getenv("PRECEPT_SERVER"), Token: os.Getenv("PRECEPT_TOKEN"),
		ExecutorToken: os.Getenv("PRECEPT_EXECUTOR_TOKEN"), ConfirmerToken: os.Getenv("PRECEPT_CONFIRMER_TOKEN"),
	}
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
