package sandbox

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	precept "github.com/precept-graph/precept/clients/go"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// An owedEnding is a file that stays until a session's end is in the log. Its first line has the ids of the decision
// and of the task credential, and its last line the ending. The session holds a lock on it.
type owedEnding struct {
	path string
	file *os.File
}

// endingsFolder is apart for each server and token, since no other could report them.
func (s *Session) endingsFolder() string {
	return filepath.Join(s.State, "endings", fmt.Sprintf("%.16x", sha256.Sum256([]byte(s.Config.Server+"\n"+s.Config.Token))))
}

// oweEnding starts with the ending that is true if this process never gives another.
func (s *Session) oweEnding(p *permission) (*owedEnding, error) {
	path := filepath.Join(s.endingsFolder(), rand.Text())
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := lockFile(path, unix.LOCK_EX)
	if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintf(file, "%s %d\nprecept run killed", p.decisionID, p.credential.GetGrant().GetId())
	return &owedEnding{path, file}, err
}

// report puts a session's ending in the log, or else leaves it for a later session to report.
func (o *owedEnding) report(ctx context.Context, p *permission, ending string) error {
	if o == nil {
		return p.finish(ctx, ending)
	}
	_, _ = o.file.WriteString("\n" + ending) // it may not be needed
	return o.close(p.finish(ctx, ending))
}

// close keeps the file if the report may work another time.
func (o *owedEnding) close(reportErr error) error {
	refusals := []codes.Code{codes.Unauthenticated, codes.PermissionDenied, codes.NotFound, codes.InvalidArgument, codes.FailedPrecondition, codes.AlreadyExists}
	if reportErr == nil || slices.Contains(refusals, status.Code(reportErr)) {
		_ = os.Remove(o.path) // a second report of the same ending does no harm
	}
	_ = o.file.Close()
	return reportErr
}

// reportOwedEndings reports for the sessions that were killed, or that ended while the server was away.
func (s *Session) reportOwedEndings(ctx context.Context, agent *precept.Client) {
	ctx, cancel := context.WithTimeout(ctx, reportTime)
	defer cancel()
	entries, _ := os.ReadDir(s.endingsFolder()) // there may be none
	for _, e := range entries {
		path := filepath.Join(s.endingsFolder(), e.Name())
		file, err := os.Open(path)
		if err != nil {
			continue
		}
		var decisionID string
		var grant preceptv1.Grant
		_, unwritten := fmt.Fscan(file, &decisionID, &grant.Id) // before the lock, which a new session may be about to take
		if unwritten != nil || unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
			_ = file.Close() // its session still runs
			continue
		}
		text := string(readSmallFile(path))
		if at := strings.LastIndex(text, "\n"); at >= 0 { // otherwise its session has just reported it
			err = agent.ReportEnd(ctx, decisionID, text[at+1:])
			revoke(ctx, agent, &grant)
		}
		_ = (&owedEnding{path, file}).close(err) // the next session tries again
	}
}
