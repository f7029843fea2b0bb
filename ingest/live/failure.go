package live

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"

	"github.com/precept-graph/precept/internal/base/input"
)

// The errors of libraries and servers quote URLs, keys and values. So none is passed on: each is told again in words of ours.

var (
	errTimeout        = unreachable("it did not answer in time")
	errConnectionLost = unreachable("the connection was lost")
	errStandby        = errors.New("the server is a standby or a replica, which may be behind; give the primary's URL, or state the source's lag in the schema")
	errMayBeReplica   = errors.New("the user may not ask whether the server is a replica, which may be behind; " +
		"run GRANT REPLICATION CLIENT ON *.* TO the user (in MariaDB, REPLICA MONITOR), or state the source's lag in the schema")
	errWrites        = errors.New("the query writes or locks rows, and a read may not; write a plain SELECT")
	errPassword      = errors.New("the server refuses the user or the password; check the URL")
	errNoDatabase    = errors.New("the database does not exist, or the user may not use it; check the URL")
	errSnapshotEnded = errors.New("the snapshot has failed, or is closed")
)

func unreachable(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnreachable, fmt.Sprintf(format, args...))
}

// networkError explains why a server could not be talked to.
func networkError(ctx context.Context, err error) error {
	var (
		dns         *net.DNSError
		network     net.Error
		certificate *tls.CertificateVerificationError
	)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return fmt.Errorf("%w: %w", ErrUnreachable, context.Canceled)
	case errors.As(err, &dns):
		return unreachable("its host name was not found")
	case ctx.Err() != nil, errors.As(err, &network) && network.Timeout():
		return errTimeout
	case errors.As(err, &certificate):
		return errors.New("its TLS certificate is not trusted, has expired, or is for another host; check the URL and the trusted certificates")
	case errors.Is(err, http.ErrSchemeMismatch):
		return errors.New("it does not speak TLS; check the URL's scheme and port")
	case errors.Is(err, syscall.ECONNREFUSED):
		return unreachable("the connection was refused")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return errConnectionLost
	}
	return unreachable("the connection failed; check the URL's host, port and TLS settings")
}

// A readError is the failure of one read, as opposed to its whole source.
type readError struct {
	read *Read
	err  error
}

func (e *readError) Error() string { return e.read.Name + ": " + e.err.Error() }
func (e *readError) Unwrap() error { return e.err }

// checkReads tries each of a source's reads within its timeout, and puts each mistake at its place.
func checkReads(ctx context.Context, s *Source, try func(context.Context, *Read) ([]string, error)) (map[*Read][]string, error) {
	columns := map[*Read][]string{}
	var problems input.Problems
	for _, r := range s.Reads {
		ctx, cancel := context.WithTimeout(ctx, s.Timeout)
		names, err := try(ctx, r)
		cancel()
		_, isOfRead := errors.AsType[*readError](err)
		switch {
		case err == nil:
			if names != nil {
				columns[r] = names
			}
		case errors.Is(err, ErrUnreachable) && problems.Err() != nil:
			return columns, problems.Err() // a mistake is not to pass for an outage
		case errors.Is(err, ErrUnreachable):
			return columns, fmt.Errorf("%w: %w", input.At(s.Place, "%s", s.Name), err)
		case isOfRead:
			problems.Errorf(r.Place, "%v", err)
		case errors.Is(err, errStandby), errors.Is(err, errMayBeReplica):
			problems.Errorf(r.Place, "%s: %v", r.Name, err)
			return columns, problems.Err()
		default:
			problems.Errorf(s.Place, "%s: %v", s.Name, err)
			return columns, problems.Err()
		}
	}
	return columns, problems.Err()
}
