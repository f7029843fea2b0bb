package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc/metadata"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
	"github.com/precept-graph/precept/test/internal/shop"
)

// embedPrecept goes from a request's JSON to a decision with all that its trace needs. It writes nothing.
func embedPrecept(ctx context.Context, m *mix, data string) (engine, error) {
	db, err := embedded.Open(data) // until the process ends
	if err != nil {
		return nil, err
	}
	s := db.Tenant("default")
	g := graph.New(s, 8<<30) // the peers too have all in memory
	l, err := ledger.Open(ctx, s, g, time.Now)
	if err != nil {
		return nil, err
	}
	policies, caller := rules.NewSetCache().Of(g.Head()), &storedv1.Caller{Agent: "bench", Actions: []string{"*"}}
	scratch, verdicts := &decide.Scratch{}, map[storedv1.Verdict]verdict{}
	for number, name := range storedv1.Verdict_name {
		verdicts[storedv1.Verdict(number)] = verdict(preceptv1.Verdict_value[name])
	}
	return func(i int) (verdict, error) {
		r, reader := m.request(i), g.Head().Reader(ctx, l.Now())
		defer reader.Release()
		request := &storedv1.Request{Action: r.GetAction(), Principal: r.GetPrincipal(), Args: &storedv1.Value{Text: r.GetArgsJson()}}
		d, err := decide.Decide(reader, decide.Input{Policies: policies, Request: request, Caller: caller, Scratch: scratch})
		return verdicts[d.GetVerdict()], err
	}, nil
}

// A preceptServer is `precept serve`, and one connection to it.
type preceptServer struct {
	*process
	admin, address string
}

func (b *bench) startPrecept(ctx context.Context, data string, flags ...string) (s *preceptServer, err error) {
	s = &preceptServer{admin: rand.Text()}
	flags = append([]string{"serve", "--listen", loopback, "--data", data}, flags...)
	if s.process, err = start(ctx, []string{"PRECEPT_ADMIN_TOKEN=" + s.admin}, b.precept, flags...); err != nil {
		return nil, err
	}
	s.address, err = s.connect()
	return s, err
}

// command runs the CLI as the admin, and returns what it prints.
func (s *preceptServer) command(ctx context.Context, args ...string) (string, error) {
	cmd, stderr := exec.CommandContext(ctx, s.cmd.Path, args...), &strings.Builder{}
	cmd.Env, cmd.Stderr = append(os.Environ(), "PRECEPT_TOKEN="+s.admin, "PRECEPT_SERVER="+s.address), stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("precept %s: %w\n%s", args[0], err, stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// asAgent returns a context with the token of a new agent.
func (s *preceptServer) asAgent(ctx context.Context) (context.Context, error) {
	token, err := s.command(ctx, "grant", "bench", "--role", "agent", "--action", shop.Action, "--principal", "*")
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token), err
}

func (s *preceptServer) single(agent context.Context, m *mix) call {
	client := preceptv1.NewDecisionServiceClient(s.conn)
	return func(i int) error {
		res, err := client.ValidateAction(agent, m.request(i))
		if err != nil {
			return err
		}
		return m.check("Precept's server", i, res.GetVerdict())
	}
}

// batches returns a call that makes that many requests, from the one given on.
func (s *preceptServer) batches(agent context.Context, m *mix, size int) call {
	client := preceptv1.NewDecisionServiceClient(s.conn)
	return func(first int) error {
		batch := &preceptv1.ValidateActionsRequest{Requests: make([]*preceptv1.ValidateActionRequest, size)}
		for i := range size {
			batch.Requests[i] = m.request(first + i)
		}
		res, err := client.ValidateActions(agent, batch)
		if err != nil {
			return err
		}
		if len(res.GetResults()) != size {
			return fmt.Errorf("a batch of %d has %d results", size, len(res.GetResults()))
		}
		for i, r := range res.GetResults() {
			if r.GetFailure() != nil {
				return errors.New(r.GetFailure().GetMessage())
			}
			if err := m.check("Precept's batch call", first+i, r.GetResponse().GetVerdict()); err != nil {
				return err
			}
		}
		return nil
	}
}

// A shopSize is what a data folder holds.
type shopSize struct{ orders, versions, otherPolicies int }

// fill loads the pack and a shop as a user would, and returns the number of facts.
func (b *bench) fill(ctx context.Context, s *preceptServer, of shopSize) (facts int, err error) {
	f, err := os.Create(filepath.Join(b.dir, "facts.jsonl"))
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.Remove(f.Name())) }()
	facts, err = shop.WriteFacts(f, of.orders, of.versions)
	if err = cmp.Or(err, f.Close()); err != nil {
		return 0, err
	}
	paths := []string{b.pack, f.Name()}
	if of.otherPolicies > 0 {
		others := filepath.Join(b.dir, "others")
		paths = append(paths, others)
		err = writeOtherPack(others, of.otherPolicies)
	}
	for _, path := range paths {
		if err == nil {
			_, err = s.command(ctx, "load", path)
		}
	}
	return facts, err
}

// folder returns a new data folder. Each size is loaded only once, and then copied.
func (b *bench) folder(ctx context.Context, of shopSize) (string, error) {
	if b.folders[of] == "" {
		original := filepath.Join(b.dir, fmt.Sprint("original", len(b.folders)))
		s, err := b.startPrecept(ctx, original)
		if err != nil {
			return "", err
		}
		if _, err = b.fill(ctx, s, of); err == nil {
			time.Sleep(time.Second) // the store merges a load's tables only once it has been over for a moment
			_, err = s.awaitIdle()
		}
		s.stop()
		if err != nil {
			return "", err
		}
		b.folders[of] = original
	}
	dir, err := os.MkdirTemp(b.dir, "data")
	if err != nil {
		return "", err
	}
	return dir, os.CopyFS(dir, os.DirFS(b.folders[of]))
}

// sizeOf returns the bytes in a data folder, once a new start has emptied its write-ahead log.
func (b *bench) sizeOf(ctx context.Context, data string) (int64, error) {
	s, err := b.startPrecept(ctx, data)
	if err != nil {
		return 0, err
	}
	_, err = s.awaitIdle()
	s.stop()
	if err != nil {
		return 0, err
	}
	return bytesIn(data)
}

func bytesIn(path string) (size int64, err error) {
	err = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return err
	})
	return size, err
}
