// Package precept puts Precept in the path of a tool call: a function that [Guard]
// has wrapped runs only when Precept has allowed it, with the arguments that Precept saw.
//
// It decides nothing itself. The rest of the API is left to the generated clients, on [Client.Conn].
package precept

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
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
	switch _, _, err := net.SplitHostPort(config.Server); {
	case err != nil || strings.Contains(config.Server, "/"):
		return nil, fmt.Errorf("the server %q is not host:port; write it like %s", config.Server, DefaultServer)
	case isInvalidToken(config.Token):
		return nil, errors.New("the token has a space, or a character that is not printable ASCII; remove it")
	case isInvalidToken(config.ExecutorToken):
		return nil, errors.New("the executor's token has a space, or a character that is not printable ASCII; remove it")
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
