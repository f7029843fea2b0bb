package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc/status"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/clients/hook"
	"github.com/precept-graph/precept/clients/sandbox/proxy"
)

// Run returns the command's exit status, which after a signal is 128 plus its number. The error is a [*precept.Refusal]
// if Precept did not allow the session, and an [*EndedError] if Precept ended it. The command never runs unconfined.
func (s *Session) Run(ctx context.Context) (exitStatus int, err error) {
	if findProgram("bwrap", nil) == "" {
		return 0, errNoBubblewrap
	}
	agent, err := precept.New(s.Config)
	if err != nil {
		return 0, err
	}
	agent = agent.WithExecutor("")       // which is for the hook's calls alone
	defer func() { _ = agent.Close() }() // a failure to close does not change the result
	p, err := s.ask(ctx, agent)
	if err != nil {
		return 0, err
	}
	r := &run{Session: s, permission: p, signals: make(chan os.Signal, 8), ending: notStarted, dismissKeeper: func() {}}
	signal.Notify(r.signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2)
	defer signal.Stop(r.signals)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTSTP, syscall.SIGPIPE) // while this process is suspended, nothing keeps watch
	signal.Ignore(syscall.SIGTTIN, syscall.SIGTTOU)                          // which suspend a background job that uses the terminal

	var reports sync.WaitGroup
	defer reports.Wait()
	reports.Go(func() { s.reportOwedEndings(ctx, agent) })
	var j *journal
	owed, err := s.oweEnding(p)
	if err == nil {
		j, err = openJournal(s, findProgram("git", append([]string{s.Project}, p.write...)))
	}
	if err == nil {
		err = r.confine(ctx, j)
	}
	reported := make(chan error, 1)
	go func() { reported <- owed.report(ctx, p, r.ending) }()
	if err == nil && s.Output != "" { // none is kept of a session that Precept ended
		err = r.keepOutput()
	}
	if j != nil {
		err = errors.Join(err, j.close())
	}
	r.dismissKeeper()
	if reportErr := <-reported; reportErr != nil {
		s.Notify("The session's end is not in the log; the next `precept run` reports it if it can: " + status.Convert(reportErr).Message())
	}
	return r.exitStatus, err
}

// A run is a session that has been allowed.
type run struct {
	*Session
	*permission
	layout        *layout
	signals       chan os.Signal
	dismissKeeper func()

	ending     string // for the log
	exitStatus int
}

// confine builds the sandbox, and returns once nothing runs in it.
func (r *run) confine(ctx context.Context, j *journal) (err error) {
	if err := r.check(); err != nil {
		return err
	}
	guarded := guardedPaths{}
	defer guarded.close()
	w, err := newWatch()
	if err != nil {
		return err
	}
	defer w.close()
	if r.layout, err = newLayout(r.Session, &r.bounds, j, guarded, w); err != nil {
		return err
	}
	if committed := r.layout.committed; len(committed) > 0 {
		r.Notify(fmt.Sprintf("Git tracks %s, so the session can read what was committed of it.", slices.Min(committed)))
	}
	streams := hostStreams()
	defer func() { err = errors.Join(err, streams.copies.Wait()) }()
	network, err := proxy.New(proxy.Config{Client: r.task, Server: r.Config.Server, Credentials: r.credentials, Stderr: streams.notices()})
	if err != nil {
		return err
	}
	defer func() { _ = network.Close() }() // it has cut every connection all the same
	for name, text := range network.Files(runFolder) {
		if err := os.WriteFile(j.path("run/"+name), text, 0o600); err != nil {
			return err
		}
	}
	o, err := r.newOrder(network.Environment(proxyAddress, runFolder), streams)
	if err != nil {
		return err
	}
	relay, err := serveHook(j.path("run"), hook.Relay(r.task.WithExecutor(r.Config.ExecutorToken), r.layout.roots...))
	if err != nil {
		return err
	}
	defer func() { _ = relay.Close() }() // likewise

	m := meter{limits: r.limits, cgroup: newCgroup(r.limits, j)}
	b, err := r.layout.startBox(streams, func(pid int) {
		if m.cgroup != nil && m.cgroup.add(pid) != nil {
			m.cgroup = nil
		}
	})
	if err != nil {
		return err
	}
	defer b.close()
	m.root, m.tmpfs = b.root, r.layout.mounts.inMemory()
	listener, err := net.FileListener(b.listener)
	if err != nil {
		return err
	}
	go func() { _ = network.Serve(listener) }() // if it fails, there is no network
	dismiss, err := r.startKeeper(b)
	if err != nil {
		return err
	}
	r.dismissKeeper = dismiss
	changes := newMonitor(r.layout)
	if err := cmp.Or(r.layout.guarded.check(), r.layout.checkMounts(b.root), changes.confirmScan()); err != nil {
		return err
	} else if len(r.signals) > 0 {
		return errors.New("a signal came before the command had started, so nothing was run")
	}

	defer streams.relay(b.terminal)()
	unwatched, stopFollowing := changes.start(b, streams.notices())
	ended := r.supervise(ctx, b, o, m, unwatched)
	_ = network.Close()
	b.kill()
	stopFollowing()
	if ended != nil {
		r.ending = ended.Ending
		return ended
	}
	r.exitStatus, r.ending = b.status, fmt.Sprint("exit code ", b.status)
	return nil
}

const checkInterval = 100 * time.Millisecond

// supervise starts the command. It returns nil once that has exited, or else why it must be ended.
func (r *run) supervise(ctx context.Context, b *box, o order, m meter, unwatched <-chan error) *EndedError {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopped := make(chan *EndedError, 1)
	go func() { stopped <- r.awaitStop(ctx) }()
	checks := time.NewTicker(checkInterval)
	defer checks.Stop()
	timeUp := time.After(time.Duration(r.limits.Seconds) * time.Second)
	if err := b.send(o); err != nil {
		return &EndedError{notStarted, "its first process has gone: " + err.Error()}
	}
	for {
		select {
		case <-b.ended:
			if b.status < 0 {
				return &EndedError{"killed", "bubblewrap was killed"}
			}
			return m.check() // the kernel may have killed it at the limit
		case s := <-r.signals:
			_ = b.send(s) // it may have just ended
		case ended := <-stopped:
			if ended == nil {
				return &EndedError{"cancelled", "it was cancelled"}
			}
			return ended
		case err := <-unwatched:
			return &EndedError{"watch failed", err.Error()}
		case <-timeUp:
			return &EndedError{"time limit", fmt.Sprintf("it reached its time limit of %s", time.Duration(r.limits.Seconds)*time.Second)}
		case <-checks.C:
			if err := r.layout.guarded.check(); err != nil {
				return &EndedError{"guarded path replaced", err.Error() + "; start a new session"}
			} else if ended := m.check(); ended != nil {
				return ended
			}
		}
	}
}

// newOrder keeps the tokens and the real credentials out of the command line and the environment, under any name.
func (r *run) newOrder(proxyVariables []string, s streams) (order, error) {
	secrets := []string{r.Config.Token, r.Config.ExecutorToken, r.credential.GetToken()}
	for _, c := range r.credentials {
		secrets = append(secrets, os.Getenv(c.Variable))
	}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PRECEPT_") && strings.HasSuffix(name, "TOKEN") {
			secrets = append(secrets, value)
		}
	}
	hasSecret := func(text string) bool {
		const shortest = 8 // anything shorter turns up by chance
		return slices.ContainsFunc(secrets, func(secret string) bool { return len(secret) >= shortest && strings.Contains(text, secret) })
	}
	if slices.ContainsFunc(r.Command, hasSecret) {
		return order{}, errors.New("the command has a real token in it, so nothing was run; put its variable in single quotes, for a shell inside to expand")
	}
	environment := []string{"PATH=/usr/local/bin:/usr/bin:/bin"} // a later value replaces an earlier one
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); r.passes(name) && !hasSecret(variable) {
			environment = append(environment, variable)
		}
	}
	environment = append(environment, "HOME="+r.Home, "PWD="+r.Dir, "TMPDIR=/tmp", "GIT_CONFIG_SYSTEM="+runFolder+"/gitconfig")
	return order{toBytes(r.Command), toBytes(append(environment, proxyVariables...)), r.limits.Processes, s.isTerminal}, nil
}

func toBytes(texts []string) (all [][]byte) {
	for _, text := range texts {
		all = append(all, []byte(text))
	}
	return all
}

// serveHook answers the hook inside, on a socket in a folder that is read-only there.
func serveHook(folder string, relay http.Handler) (*http.Server, error) {
	dir, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }() // it was only read
	// A socket's path has at most 107 bytes.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(pathOf(dir), filepath.Base(hook.SocketPath))})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	server := &http.Server{Handler: relay, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // if it fails, the hook blocks every call
	return server, nil
}

func (r *run) keepOutput() error {
	leftOut, err := r.layout.keepOutput()
	for _, path := range leftOut {
		r.Notify(fmt.Sprintf("%s is not kept: it is a link, a special file, a repository, or a protected or hidden path.", path))
	}
	return err
}
