package sandbox

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/internal/test/rig"
)

// medians runs some steps in turn, several times over, and returns the median of each in milliseconds.
func medians(rounds int, steps ...func()) (each []float64) {
	times := make([][]time.Duration, len(steps))
	for range rounds {
		for i, step := range steps {
			began := time.Now()
			step()
			times[i] = append(times[i], time.Since(began))
		}
	}
	for _, all := range times {
		slices.Sort(all)
		each = append(each, all[len(all)/2].Seconds()*1000)
	}
	return each
}

func (u *user) step(program string, args ...string) func() {
	return func() { u.expect(u.command(program, args...), 0, "") }
}

// BenchmarkStart times a whole `precept run -- true`, with its end. Run these benchmarks with -benchtime 1x.
func BenchmarkStart(b *testing.B) {
	u := newUser(b)
	u.outside(`git init -q; echo x > .env; echo x > code; git add code; git commit -qm first`)
	u.ExecutorToken = ""
	client, round := u.Client(), 0
	run := func() {
		round++ // the pack refuses a call that repeats
		u.step(u.binary, "run", "true", fmt.Sprint(round))()
	}
	decide := func() {
		_, err := client.Authorize(b.Context(), "sandbox.start",
			fmt.Appendf(nil, `{"command":"%d","program":"true","project":%q,"home":%q,"disposable":false}`, round, u.home, u.home))
		if refusal, ok := errors.AsType[*precept.Refusal](err); !ok || refusal.Cause != nil {
			b.Fatalf("want a DENY, got %v", err)
		}
	}
	ms := medians(31, run, u.step("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "true"),
		u.step(u.binary, "version"), decide)
	b.ReportMetric(ms[0], "run-ms")
	b.ReportMetric(ms[1], "bubblewrap-ms")
	b.ReportMetric(ms[2], "version-ms")
	b.ReportMetric(ms[3], "decision-ms")
	b.ReportMetric(ms[0]/(ms[1]+ms[2]+2*ms[3]), "times-baseline")
}

// BenchmarkBuild compiles a Go program and its runtime from nothing. The time inside has the sandbox's start and end too.
func BenchmarkBuild(b *testing.B) {
	u := newUser(b)
	u.useGo()
	u.outside(`go mod init example.com/app; echo 'package main; func main() {}' > main.go`)
	const build = "go build -a"
	ms := medians(3, func() { u.inside(build) }, func() { u.outside(build) })
	b.ReportMetric(ms[0], "inside-ms")
	b.ReportMetric(ms[1], "outside-ms")
	b.ReportMetric(ms[0]/ms[1], "times-baseline")
}

// BenchmarkLargeProject times `precept run -- true` on 300,000 files in 3,000 folders, against one `find`.
func BenchmarkLargeProject(b *testing.B) {
	u := newUser(b)
	for i := range 3000 {
		dir := fmt.Sprintf("%s/%d/%d", u.project, i/100, i%100)
		rig.Check(b, os.MkdirAll(dir, 0o755))
		rig.Check(b, os.WriteFile(dir+"/file.go", nil, 0o644))
		for j := range 99 {
			rig.Check(b, os.Link(dir+"/file.go", fmt.Sprintf("%s/file%d.go", dir, j))) // quicker to make, and the same to list
		}
	}
	u.outside(`echo x > 29/99/.env`)
	ms := medians(3, func() { u.inside(`no cat 29/99/.env`) }, u.step("find", ".", "-name", ".env"))
	b.ReportMetric(ms[0], "run-ms")
	b.ReportMetric(ms[1], "find-ms")
}
