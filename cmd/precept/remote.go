package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/graph/store"
)

// defaultAddress is where a server listens, and where the other commands look for it.
const defaultAddress = precept.DefaultServer

// A remote is the server that a command's flags and the environment name.
type remote struct {
	address, token string
	transport      *transport
	flags          *pflag.FlagSet
}

func remoteFlags(cmd *cobra.Command) *remote {
	r := &remote{transport: transportFlags(cmd), flags: cmd.Flags()}
	// The defaults are read late, so that --help never prints a token.
	cmd.Flags().StringVar(&r.address, "server", "", "the server's `host:port` (default $PRECEPT_SERVER, else "+defaultAddress+")")
	cmd.Flags().StringVar(&r.token, "token", "", "the bearer `token` (default $PRECEPT_TOKEN)")
	return r
}

// config is what the flags and the environment say. Its tokens may be empty.
func (r *remote) config() (precept.Config, error) {
	r.address = cmp.Or(r.address, os.Getenv("PRECEPT_SERVER"), defaultAddress)
	if !r.flags.Changed("token") { // a shell's unset variable must not bring in another token, perhaps the admin's
		r.token = os.Getenv("PRECEPT_TOKEN")
	}
	r.token = strings.TrimSpace(r.token)
	err := r.transport.read()
	return precept.Config{Server: r.address, Token: r.token, ExecutorToken: os.Getenv("PRECEPT_EXECUTOR_TOKEN"), TLS: r.transport.config}, err
}

// with connects to the server until use returns.
func (r *remote) with(use func(grpc.ClientConnInterface) error) error {
	config, err := r.config()
	if err != nil {
		return err
	}
	config.ExecutorToken = ""
	client, err := precept.New(config)
	if err != nil {
		return err
	} else if r.token == "" {
		return errors.Join(errors.New("there is no token; set PRECEPT_TOKEN or --token to the one that `precept serve` printed on its first start"), client.Close())
	}
	return errors.Join(use(connection{client.Conn(), r}), client.Close())
}

// A connection takes answers of any size, and puts an error in a person's words.
type connection struct {
	grpc.ClientConnInterface
	*remote
}

func (r connection) Invoke(ctx context.Context, method string, req, res any, opts ...grpc.CallOption) error {
	var reached peer.Peer
	opts = append(opts, grpc.Peer(&reached), grpc.MaxCallRecvMsgSize(math.MaxInt32))
	err := r.ClientConnInterface.Invoke(ctx, method, req, res, opts...)
	for end := time.Now().Add(patience); waitOut(ctx, err, end); {
		err = r.ClientConnInterface.Invoke(ctx, method, req, res, opts...)
	}
	if status.Code(err) == codes.Unavailable && reached.Addr == nil {
		if mismatch := r.transport.mismatch(ctx, r.address); mismatch != nil {
			return mismatch
		}
	}
	switch s := status.Convert(err); s.Code() {
	case codes.OK:
		return nil
	case codes.Unavailable, codes.DeadlineExceeded:
		if strings.HasPrefix(s.Message(), store.ErrUnavailable.Error()) { // the server itself said so
			return errors.New(s.Message())
		}
		return fmt.Errorf("no answer from %s: %s; check that `precept serve` is running there, or set --server", r.address, s.Message())
	case codes.Unauthenticated:
		return fmt.Errorf("%s refused the token; set PRECEPT_TOKEN or --token to one of its own\n%s", r.address, s.Message())
	default:
		return errors.New(s.Message())
	}
}

// patience is how long a command goes on repeating a call that the server sheds.
const patience = 30 * time.Second

// waitOut waits for as long as a server that shed a call has asked, and reports whether it did. Such a call has done nothing.
func waitOut(ctx context.Context, err error, end time.Time) bool {
	for _, detail := range status.Convert(err).Details() {
		if retry, ok := detail.(*errdetails.RetryInfo); ok && retry.GetRetryDelay().AsDuration() < time.Until(end) {
			select {
			case <-time.After(retry.GetRetryDelay().AsDuration()):
				return true
			case <-ctx.Done():
			}
		}
	}
	return false
}

// checkToken refuses a token that no header could carry.
func checkToken(token string) error {
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("the token has a space, or a character that is not printable ASCII; remove it")
	}
	return nil
}
