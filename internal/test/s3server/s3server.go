// Package s3server gives a test a real S3 server, SeaweedFS, on loopback.
package s3server

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/ports"
)

// Bucket is the name of the server's one bucket. It has versioning, and is empty but for the object "ready".
const Bucket = "copies"

const accessKey, secretKey, region = "tester", "a-secret-that-only-tests-use", "us-east-1"

// A Server runs until its test ends.
type Server struct {
	URL    string
	Client *minio.Client
}

// supervise runs its arguments until standard input ends, as it does with the test's process, however that ends.
const supervise = `"$@" </dev/null >log 2>&1 & read -r _; kill -s KILL $!; wait`

// Start starts a server, and points the AWS_* variables at it. So the test cannot be parallel.
// A new server holds back an early write for some 15 seconds, so put all that needs S3 into one test.
func Start(t *testing.T) *Server {
	t.Helper()
	tenanttest.Slow(t)
	cache, _ := os.UserCacheDir() // without one, the PATH remains
	installed, _ := exec.LookPath(filepath.Join(cache, "precept/s3/bin/weed"))
	weed, err := exec.LookPath(cmp.Or(installed, "weed"))
	if err != nil {
		tenanttest.Lacking(t, "this needs SeaweedFS; run test/s3.sh to install it")
	}
	dir := t.TempDir()
	portOf := freePorts(t, "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port", "s3.port.grpc")
	cmd := exec.Command("sh", "-c", supervise, "sh", weed, "server", "-dir=.", "-ip=127.0.0.1", "-s3", "-s3.port.iceberg=0",
		"-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock", "-master.peers=none", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0")
	for flag, port := range portOf {
		cmd.Args = append(cmd.Args, "-"+flag+"="+port)
	}
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey}
	lifeline, err := cmd.StdinPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = lifeline.Close(), cmd.Wait()
		for _, part := range []string{"master", "volume", "filer", "s3"} { // no flag moves these
			_ = os.Remove("/tmp/seaweedfs-" + part + "-grpc-" + portOf[part+".port.grpc"] + ".sock")
		}
	})

	address := "127.0.0.1:" + portOf["s3.port"]
	s := &Server{URL: "http://" + address}
	s.Client, err = minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(accessKey, secretKey, ""), Region: region, MaxRetries: 1})
	if err == nil {
		err = s.makeBucket(t)
	}
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(dir, "log"))
		t.Fatalf("SeaweedFS did not start: %v\n%s", err, log)
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": accessKey, "AWS_SECRET_ACCESS_KEY": secretKey, "AWS_SESSION_TOKEN": "", "AWS_REGION": region, "AWS_ENDPOINT_URL_S3": s.URL,
	} {
		t.Setenv(name, value)
	}
	return s
}

// freePorts returns another port for each name.
func freePorts(t *testing.T, names ...string) map[string]string {
	byName := map[string]string{}
	for _, name := range names {
		port, err := ports.Reserve()
		if err != nil {
			t.Fatal(err)
		}
		byName[name] = port
	}
	return byName
}

// makeBucket tries until the server can store an object.
func (s *Server) makeBucket(t *testing.T) (err error) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		err = s.Client.MakeBucket(t.Context(), Bucket, minio.MakeBucketOptions{})
		if err == nil || strings.HasPrefix(minio.ToErrorResponse(err).Code, "BucketAlready") {
			_, err = s.Client.PutObject(t.Context(), Bucket, "ready", bytes.NewReader(make([]byte, 4096)), 4096, minio.PutObjectOptions{})
		}
		if err == nil {
			return s.Client.EnableVersioning(t.Context(), Bucket)
		}
	}
	return err
}
