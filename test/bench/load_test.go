package bench

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/precept-graph/precept/internal/test/rig"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// BenchmarkLoad has the binary load ten times -orders facts, and then a hundred
// times, each into a new server. It makes each load once, whatever -benchtime says.
func BenchmarkLoad(b *testing.B) {
	binary := rig.Binary(b)
	for _, e := range []export{jsonlExport(), csvExport()} {
		var smaller time.Duration
		for _, facts := range []int{10 * *orders, 100 * *orders} {
			b.Run(fmt.Sprintf("%s/%d", e.format, facts), func(b *testing.B) {
				file := e.write(b, facts/factsPerOrder)
				baseline := e.baseline(b, file)
				took := loadInto(b, binary, e, file, facts/factsPerOrder)
				b.ReportMetric(float64(took), "ns/op")
				b.ReportMetric(float64(facts)/took.Seconds(), "facts/s")
				b.ReportMetric(float64(facts)/baseline.Seconds(), "baseline-facts/s")
				if facts == 10**orders {
					smaller = took
				} else if smaller > 0 {
					b.ReportMetric(float64(took)/float64(smaller), "×smaller")
				}
			})
		}
	}
}

// loadInto loads a file into a new server while it is asked for decisions, and returns how long the command took.
func loadInto(b *testing.B, binary string, e export, file string, n int) time.Duration {
	env := append(os.Environ(), "PRECEPT_ADMIN_TOKEN=bench", "PRECEPT_TOKEN=bench")
	server := exec.Command(binary, "serve", "--listen", "127.0.0.1:0", "--data", b.TempDir(), "--pack", "testdata/load")
	server.Env, server.Stderr = env, b.Output()
	out := must(server.StdoutPipe())(b)
	must(0, server.Start())(b)
	defer func() {
		_, _ = server.Process.Signal(syscall.SIGTERM), server.Wait()
		peak := float64(server.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
		if runtime.GOOS == "darwin" { // which counts bytes, not KiB
			peak /= 1024
		}
		b.ReportMetric(peak, "server-peak-MiB")
		b.ReportMetric((server.ProcessState.UserTime() + server.ProcessState.SystemTime()).Seconds(), "server-cpu-s")
	}()
	address := addressOf(b, out)

	load := exec.Command(binary, append([]string{"load", file, "--server", address}, e.flags...)...)
	load.Env, load.Stderr = env, b.Output()
	began, done := time.Now(), make(chan time.Duration, 1)
	go func() {
		if err := load.Run(); err != nil {
			b.Error(err)
		}
		done <- time.Since(began)
	}()
	return decideMeanwhile(b, address, n, done)
}

func addressOf(b *testing.B, out io.Reader) string {
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if address, ok := strings.CutPrefix(lines.Text(), "listening on "); ok {
			return address
		}
	}
	b.Fatal("the server ended before it listened")
	return ""
}

// decideMeanwhile asks about the file's first order, its last and its first again, until the load
// is done. Once one of them is known, all must be.
func decideMeanwhile(b *testing.B, address string, n int, done <-chan time.Duration) (took time.Duration) {
	conn := must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials())))(b)
	defer func() { _ = conn.Close() }()
	ctx := metadata.AppendToOutgoingContext(b.Context(), "authorization", "Bearer bench")
	var waits []time.Duration
	for seen, i := false, 0; ; i++ {
		select {
		case took = <-done:
		case <-time.After(10 * time.Millisecond):
		}
		began := time.Now()
		res := must(preceptv1.NewDecisionServiceClient(conn).ValidateAction(ctx, &preceptv1.ValidateActionRequest{
			Action: "refund.issue", ArgsJson: fmt.Sprintf(`{"order":%q}`, orderID((i%2)*(n-1))), OmitTrace: true,
		}))(b)
		waits = append(waits, time.Since(began))
		known := res.GetVerdict() == preceptv1.Verdict_VERDICT_ALLOW
		if !known && (seen || took > 0 || res.GetReasons()[0].GetCode() != preceptv1.ReasonCode_REASON_CODE_UNKNOWN_ENTITY) {
			b.Fatalf("a decision saw part of the load: %v", res)
		}
		seen = known
		if took > 0 {
			slices.Sort(waits)
			b.ReportMetric(float64(len(waits)), "decisions")
			b.ReportMetric(waits[len(waits)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(waits[len(waits)*99/100].Seconds()*1000, "p99-ms")
			return took
		}
	}
}
