// Package remote connects a command to a server: it reads the flags and the environment, sends the requests,
// and words their errors for a person. What to send is left to the commands.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/network"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A Server is the server that a command's flags and the environment name.
type Server struct {
	Token   string // is set by Config
	TLS     *network.ClientTLS
	address string
	flags   *pflag.FlagSet
	// usesLogin is set where Token is the session that precept login stored.
	usesLogin bool
}

// Flags adds the flags that name a server.
func Flags(cmd *cobra.Command) *Server {
	s := &Server{TLS: network.ClientTLSFlags(cmd), flags: cmd.Flags()}
	// The defaults are read late, so that --help never prints a token.
	cmd.Flags().StringVar(&s.address, "server", "", "the server's `host:port` (default $PRECEPT_SERVER, else "+precept.DefaultServer+")")
	cmd.Flags().StringVar(&s.Token, "token", "", "the bearer `token` (default $PRECEPT_TOKEN)")
	return s
}

// Config reads the flags and the environment. Its tokens may be empty.
func (s *Server) Config() (precept.Config, error) {
	s.address = cmp.Or(s.address, os.Getenv("PRECEPT_SERVER"), precept.DefaultServer)
	if !s.flags.Changed("token") { // a shell's unset variable must not bring in another token, perhaps the admin's
		s.Token = os.Getenv("PRECEPT_TOKEN")
	}
	s.Token = strings.TrimSpace(s.Token)
	tlsConfig, err := s.TLS.Load()
	return precept.Config{Server: s.address, Token: s.Token, ExecutorToken: os.Getenv("PRECEPT_EXECUTOR_TOKEN"), TLS: tlsConfig}, err
}

// A Client has every RPC of the API.
type Client struct {
	preceptv1.AccessServiceClient
	preceptv1.AnalysisServiceClient
	preceptv1.AuditServiceClient
	preceptv1.DecisionServiceClient
	preceptv1.GraphServiceClient
	preceptv1.PolicyServiceClient
	preceptv1.ProofServiceClient
	preceptv1.ReviewServiceClient
}

// Connect connects to the server until use returns. With no token given, it uses the session that precept login stored.
func (s *Server) Connect(use func(Client) error) error {
	config, err := s.Config()
	if err != nil {
		return err
	}
	if _, isSet := os.LookupEnv("PRECEPT_TOKEN"); !isSet && !s.flags.Changed("token") { // an empty one is a script's mistake
		if config.Token, err = LoginAt(config).Read(); err != nil {
			return err
		}
		s.usesLogin = config.Token != ""
	}
	return s.ConnectWith(config, use)
}

// ConnectWith is [Server.Connect] with the token in a [Server.Config].
func (s *Server) ConnectWith(config precept.Config, use func(Client) error) (err error) {
	config.ExecutorToken = ""
	client, err := precept.New(config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Close()) }()
	if config.Token == "" {
		return errors.New("there is no token; set PRECEPT_TOKEN or --token to the one that `precept serve` printed on its first start, or run `precept login`")
	}
	c := connection{client.Conn(), s}
	return use(Client{
		preceptv1.NewAccessServiceClient(c), preceptv1.NewAnalysisServiceClient(c), preceptv1.NewAuditServiceClient(c),
		preceptv1.NewDecisionServiceClient(c), preceptv1.NewGraphServiceClient(c), preceptv1.NewPolicyServiceClient(c),
		preceptv1.NewProofServiceClient(c), preceptv1.NewReviewServiceClient(c),
	})
}

// ErrRefused is wrapped by the error of a token that was given, and that the server does not take.
var ErrRefused = errors.New("refused the token")

// agentMethods are those that a stored session is never sent to: an agent's script that lacks its token must not act as a person.
var agentMethods = []string{"ValidateAction", "ValidateActions", "ValidatePlan", "ListOptions", "Redeem", "CreateTaskCredential"}

// A connection accepts responses of any size, retries the calls that the server sheds, and words errors for a person.
type connection struct {
	grpc.ClientConnInterface
	*Server
}

func (c connection) Invoke(ctx context.Context, method string, req, res any, opts ...grpc.CallOption) error {
	if c.usesLogin && slices.Contains(agentMethods, path.Base(method)) {
		return errors.New("there is no token; this command acts as an agent, and so never uses your `precept login`; set PRECEPT_TOKEN or --token")
	}
	if asJSON, _ := c.flags.GetBool("json"); !asJSON { // a command without that flag writes only for people
		ctx = metadata.AppendToOutgoingContext(ctx, tenant.NamesKey, "1")
	}
	var reached peer.Peer
	opts = append(opts, grpc.Peer(&reached), grpc.MaxCallRecvMsgSize(math.MaxInt32))
	err := c.ClientConnInterface.Invoke(ctx, method, req, res, opts...)
	for deadline := time.Now().Add(maxRetryTime); waitToRetry(ctx, err, deadline); {
		err = c.ClientConnInterface.Invoke(ctx, method, req, res, opts...)
	}
	if status.Code(err) == codes.Unavailable && reached.Addr == nil {
		if mismatch := c.TLS.Diagnose(ctx, c.address); mismatch != nil {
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
		return fmt.Errorf("no answer from %s: %s; check that `precept serve` is running there, or set --server", c.address, s.Message())
	case codes.Unauthenticated:
		if c.usesLogin {
			return fmt.Errorf("your session at %s has ended; run `precept login`", c.address)
		}
		return fmt.Errorf("%s %w; set PRECEPT_TOKEN or --token to one of its own\n%s", c.address, ErrRefused, s.Message())
	default:
		return errors.New(s.Message())
	}
}

// maxRetryTime is how long a command keeps retrying a call that the server sheds.
const maxRetryTime = 30 * time.Second

// waitToRetry waits for as long as the error of a shed call asks, and reports whether to retry. A shed call has done nothing.
func waitToRetry(ctx context.Context, err error, deadline time.Time) bool {
	for _, detail := range status.Convert(err).Details() {
		if retry, ok := detail.(*errdetails.RetryInfo); ok && retry.GetRetryDelay().AsDuration() < time.Until(deadline) {
			select {
			case <-time.After(retry.GetRetryDelay().AsDuration()):
				return true
			case <-ctx.Done():
			}
		}
	}
	return false
}

// MaxInlineBytes is how much of its files one request may carry. Larger files are uploaded in chunks.
const MaxInlineBytes = 4 << 20

// Command makes cmd send a request and print the response. It is a [Call] with no secret and no exit status of its own.
func Command[R proto.Message](cmd *cobra.Command, send func(context.Context, Client, []string) (R, error), format func(R) []string) *cobra.Command {
	return Call[R]{Send: send, Format: format}.Command(cmd)
}

// A Call is a command that sends a request to a server and prints the response.
type Call[R proto.Message] struct {
	Send   func(ctx context.Context, client Client, args []string) (R, error)
	Format func(R) []string
	// Secret returns the token that a shell would capture. Stdout then has only that, and the rest goes to stderr. May be nil.
	Secret func(R) string
	// Status returns the command's error or exit status, once the response is printed. May be nil.
	Status func(R) error
}

// Sending returns a [Call.Send] that puts the command's arguments, in order, into some fields of a request, and sends it.
func Sending[Q, R any](
	rpc func(Client, context.Context, Q, ...grpc.CallOption) (R, error), req Q, fields ...*string,
) func(context.Context, Client, []string) (R, error) {
	return func(ctx context.Context, client Client, args []string) (R, error) {
		for i, arg := range args {
			*fields[i] = arg
		}
		return rpc(client, ctx, req)
	}
}

// Command makes cmd run the call, and gives it the server's flags and --json.
func (c Call[R]) Command(cmd *cobra.Command) *cobra.Command {
	server := Flags(cmd)
	cmd.Flags().Bool("json", false, "print the response as one line of JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := command.RefuseBlanks(cmd, args); err != nil {
			return err
		}
		return server.Connect(func(client Client) error {
			res, err := c.Send(cmd.Context(), client, args)
			if err == nil {
				err = c.Print(cmd, res)
			}
			if w, ok := any(res).(interface{ GetWarning() string }); err == nil && ok && w.GetWarning() != "" {
				err = show.Lines(cmd.ErrOrStderr(), "warning: "+w.GetWarning())
			}
			if err != nil || c.Status == nil {
				return err
			}
			return c.Status(res)
		})
	}
	return cmd
}

// Print prints a response, as text or with --json as JSON.
func (c Call[R]) Print(cmd *cobra.Command, res R) error {
	asJSON, _ := cmd.Flags().GetBool("json") // Command has added the flag
	switch {
	case asJSON:
		return show.JSON(cmd.OutOrStdout(), res)
	case c.Secret == nil:
		return show.Lines(cmd.OutOrStdout(), c.Format(res)...)
	case c.Secret(res) == "":
		return show.Lines(cmd.ErrOrStderr(), c.Format(res)...)
	}
	return cmp.Or(show.Lines(cmd.ErrOrStderr(), c.Format(res)...), show.Lines(cmd.OutOrStdout(), c.Secret(res)))
}
